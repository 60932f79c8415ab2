"""The prose of documents, as plain text with a blank line between paragraphs."""
