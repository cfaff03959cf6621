"""One stream's inputs: which samples are new readings, and when an input has gone silent."""
