"""What watches a running job: the API client, and one monitor for each kind of data."""
