"""The version of the rules that turn text into sentences and tokens."""

RULES = 2
"""Raise it with any release that gives other tokens for the same input, and ingesting a file again will re-read it."""
