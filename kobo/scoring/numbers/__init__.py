"""Forecasts of numbers: their losses, comparing them, and pooling them."""
