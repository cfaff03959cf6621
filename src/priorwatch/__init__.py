"""Bayesian monitoring for sensor streams."""
