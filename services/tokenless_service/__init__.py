"""What every service has in common: logs, health, metrics, tracing, tokens and a clean stop."""
