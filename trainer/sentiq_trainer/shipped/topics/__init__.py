"""Builds the shipped topic model."""
