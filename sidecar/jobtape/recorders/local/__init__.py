"""`jobtape run`, which records a local process."""
