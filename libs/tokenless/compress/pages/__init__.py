"""Web pages for reading: from HTML in `markdown`, and from a browser tool's snapshot in `accessibility`."""
