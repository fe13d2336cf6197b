"""`worker sync`: keeps a dataset's labels matching a table, in one pass or as a service."""
