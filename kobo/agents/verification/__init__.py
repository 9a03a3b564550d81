"""Checking what a model wrote: verifying its claims against their sources, and discounting its confidence."""
