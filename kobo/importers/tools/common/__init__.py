"""What the readers of all tools' logs share."""
