"""Changing what a model has learned from: learning, ingesting, syncing and forgetting."""
