"""What holds on each broker."""
