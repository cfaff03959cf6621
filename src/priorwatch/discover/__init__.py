"""What `init` makes of the messages on a broker: the sensors in them, and a config that reads those. No I/O."""
