"""From a payload's bytes to records, and from records to samples."""
