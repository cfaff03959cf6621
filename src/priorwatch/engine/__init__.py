"""Messages to readings to streams to outgoing messages. No I/O, and time is an argument."""
