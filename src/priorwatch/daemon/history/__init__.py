"""What has happened: every episode of trouble, and a thinned record of the readings."""
