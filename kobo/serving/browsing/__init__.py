"""The results arranged for a person to look through: rankings, lists, and one agent or question at a time.

What is slow to arrange is built once for each snapshot, with `published.once`.
"""
