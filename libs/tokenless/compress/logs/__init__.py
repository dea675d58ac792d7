"""Template mining for logs: `mining` finds the templates, and `summary` and `exact` show them."""
