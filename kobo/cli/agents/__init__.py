"""The commands that put agents to work, and review what they did."""
