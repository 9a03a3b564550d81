"""Searching for better settings, and promoting or rolling back the winners."""
