"""Conjugate posteriors of scalar streams."""
