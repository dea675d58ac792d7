"""`tokenless efficiency study`: paired trials of an agent, each through the gateway and judged by a checker."""
