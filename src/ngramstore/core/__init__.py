"""Pure logic that everything else builds on: counting, smoothing, sampling, settings and the memory budget."""
