"""The parts of the anomaly test of a vector: a test of each channel, and one of how they go together."""
