"""Looking after a workspace: erasing from it, and recovering it."""
