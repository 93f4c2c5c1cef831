"""The collector, which records many pods from outside them."""
