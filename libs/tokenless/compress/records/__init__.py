"""One view for structured data from any source: objects as `key=value`, and arrays of records as tables."""
