"""The `tokenless` command."""
