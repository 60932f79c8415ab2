"""The counts as arrays: built from a database or mapped from a snapshot, and kept up to date with writes."""
