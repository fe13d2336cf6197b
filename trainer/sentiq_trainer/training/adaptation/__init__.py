"""Adapts a base model to new rows and classes, by regression on what it already computes."""
