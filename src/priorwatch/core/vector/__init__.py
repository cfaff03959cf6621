"""Models and tests for several channels at once: the only part of the core that loads numpy."""
