"""CSV, as people and spreadsheets save it, made into documents in order of time."""
