"""The Python SDK. Its names are importable from `tokenless`."""
