"""Benchmarks. docs/performance.md says how to run each, and has the figures."""
