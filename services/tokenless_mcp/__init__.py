"""`tokenless mcp`: our tools over MCP, and a compressing proxy of other MCP servers."""
