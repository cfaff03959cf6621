"""The record as an inspector wants it: the figures of each day, and one printable file."""
