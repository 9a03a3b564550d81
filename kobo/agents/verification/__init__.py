"""Checking what a model wrote: its claims against their sources, and its confidence."""
