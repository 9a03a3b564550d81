"""The commands that put agents to work, search their memory, and review what they did."""
