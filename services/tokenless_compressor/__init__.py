"""Protocol v2 over NATS and HTTP."""
