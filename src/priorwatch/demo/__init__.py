"""Simulated sensors, an embedded broker and a live view, around the real daemon."""
