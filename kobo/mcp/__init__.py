"""KOBO as an MCP server."""
