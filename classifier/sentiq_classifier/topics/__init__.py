"""Which topics a review speaks of, and how it feels about each."""
