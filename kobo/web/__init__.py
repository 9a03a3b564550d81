"""The review app, and the JSON API for agents that live elsewhere."""
