"""The model gateway: HTTP between an agent and its provider."""
