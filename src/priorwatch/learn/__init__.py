"""`learn`: teaching the state file from a recording."""
