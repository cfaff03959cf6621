"""Real brokers, daemons and clients on loopback, for the end-to-end tests and the benchmarks."""
