"""Puts our entries into a host's settings, takes them out again, and tests the result."""
