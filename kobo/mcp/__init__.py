"""KOBO as an MCP server. It only adapts the operations of `kobo.operations`, which the JSON API shares."""
