"""The stored text as arrays that follow writes, and searching it."""
