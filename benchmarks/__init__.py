"""Times numrpy beside its peers: `python -m benchmarks`."""
