"""The tools that we offer a model. The MCP server, the SDK and the framework adapters all serve these."""
