"""One module for each kind of store, behind the interface in `base`."""
