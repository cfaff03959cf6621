"""YAML to validated settings to an engine. pydantic stops here."""
