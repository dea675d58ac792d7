"""The resident process of one data directory: `tokenless serve`."""
