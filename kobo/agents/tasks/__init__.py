"""Tasks: planning a goal as subtasks, and drafting each with tools, goal anchoring and a critic.

Deciding whether the result needs a person's approval belongs in `kobo.oversight`.
"""
