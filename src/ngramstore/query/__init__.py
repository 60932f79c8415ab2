"""Reading a model: its rows as arrays, the cache that holds them, and next-word probabilities."""
