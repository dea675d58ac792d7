"""What the services share: the broker, the database, their settings and tracing. Most of it needs the extra `suite`."""
