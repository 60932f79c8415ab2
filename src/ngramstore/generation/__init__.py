"""Generating sentences: one sampler, which walks any number of them side by side."""
