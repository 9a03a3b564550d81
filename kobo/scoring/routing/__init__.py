"""Routing: whom to ask, in what order, and when to stop."""
