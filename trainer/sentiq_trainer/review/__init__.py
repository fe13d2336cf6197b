"""`trainer review`: picks the rows that are most worth a person's time, and writes them to a sheet."""
