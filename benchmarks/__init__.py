"""Times ngramstore beside its peers. Run it as `python -m benchmarks --help`."""
