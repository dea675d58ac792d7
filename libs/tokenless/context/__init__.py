"""Model requests: reading the three dialects, and deciding what of their history to send. No I/O."""
