"""The tables of routing: the log replayed as if it had been routed, and the routers of today."""
