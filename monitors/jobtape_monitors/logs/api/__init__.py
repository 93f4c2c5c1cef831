"""The two sources that read a log through the API server: following and polling."""
