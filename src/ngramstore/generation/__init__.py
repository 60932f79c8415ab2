"""Generating sentences: choosing each word, walking to the end, and keeping those that meet the request."""
