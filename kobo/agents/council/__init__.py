"""Councils: members take positions, their votes are counted, and the decision is recorded."""
