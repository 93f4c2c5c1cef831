"""Questions about many runs: the list of `ls`, its index, `stats` and `diff`."""
