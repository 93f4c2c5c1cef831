"""The server of `jobtape serve`. It only reads the store, and all that it keeps is a cache."""
