"""`worker serve`: the HTTP service. It scores in its own process, or is a front for the workers."""
