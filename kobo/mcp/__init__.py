"""KOBO as an MCP server. It only adapts `kobo.api_operations`, which the JSON API shares."""
