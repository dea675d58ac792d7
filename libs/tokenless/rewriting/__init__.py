"""The gateway's side of `context`: pins, and the rewriter that joins them to the runtime."""
