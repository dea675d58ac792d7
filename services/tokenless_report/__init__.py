"""The reports over NATS and HTTP."""
