"""Turns the findings into one HTML page."""
