"""The trend, the groups, the topics and the stars."""
