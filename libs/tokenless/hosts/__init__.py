"""Each agent host's and framework's shapes."""
