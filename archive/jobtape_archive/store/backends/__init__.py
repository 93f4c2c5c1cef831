"""One module for each kind of store. Only `store.py` uses them."""
