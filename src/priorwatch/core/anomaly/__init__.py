"""The anomaly test, for single numbers and for vectors."""
