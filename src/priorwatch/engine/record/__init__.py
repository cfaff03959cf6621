"""What is kept of the past: one kind of point, one way to thin them, one episode, and the figures of each day."""
