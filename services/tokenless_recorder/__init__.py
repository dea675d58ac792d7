"""Stores and projects the stream of events in Postgres."""
