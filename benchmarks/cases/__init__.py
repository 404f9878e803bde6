"""One module of cases for each group of jobs."""
