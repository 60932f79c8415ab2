"""Looking after whole models: copying, rebuilding and checking."""
