"""Finds the phrases that set negative reviews apart, in any script."""
