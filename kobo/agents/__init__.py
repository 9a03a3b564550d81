"""Agents at work: personas, the gates on what they say, councils and tasks."""
