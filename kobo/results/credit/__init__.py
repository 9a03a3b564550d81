"""The tables that say who earned the result."""
