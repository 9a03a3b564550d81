"""Results that include what is newer than the last refresh, worked out in memory."""
