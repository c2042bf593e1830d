"""Timings of plantroom beside its peers: `python -m benchmarks --help`."""
