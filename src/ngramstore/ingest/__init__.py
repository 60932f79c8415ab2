"""Everything that changes a model. Adding and subtracting are one path, with a sign."""
