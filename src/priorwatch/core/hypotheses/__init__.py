"""Tests of H0 against H1."""
