"""Sensors: what starts work without a command."""
