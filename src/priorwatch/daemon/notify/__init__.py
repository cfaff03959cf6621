"""Telling people of trouble, through Apprise."""
