"""Reads files or a table into a few numbers for each review, and keeps the texts on disk."""
