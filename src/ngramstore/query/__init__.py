"""What comes next: the distribution after a context, its ranking, and completion."""
