"""The probability of sentences, and the perplexity of files."""
