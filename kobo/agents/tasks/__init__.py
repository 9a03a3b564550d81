"""Tasks: a goal is planned, drafted with tools, criticised and handed in for approval."""
