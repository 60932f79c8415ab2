"""The one reader behind ingest, perplexity and generate --from: paths in, blocks of text out."""
