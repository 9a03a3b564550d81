"""What every package needs: errors, the clock, a workspace's folder and database connections."""
