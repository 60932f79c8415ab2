"""Between prose and tokens: sentences, tokenizers, and joining tokens back."""
