"""Comparing two agents or variants on the questions that both answered."""
