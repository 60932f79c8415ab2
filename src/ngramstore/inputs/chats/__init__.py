"""Chat exports: what each kind looks like, and which of its files and messages are read."""
