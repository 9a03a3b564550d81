"""The tables that say whom to trust."""
