"""The state file, and the one commit point that keeps it in step with the engine."""
