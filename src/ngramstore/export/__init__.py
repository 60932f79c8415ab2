"""Writing a model out, streamed."""
