"""The daemon beside what people would use in its place."""
