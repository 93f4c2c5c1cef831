"""What spares readers the reading of every run. All of it can be rebuilt from the runs."""
