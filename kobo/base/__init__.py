"""What every package needs: errors, the clock, a workspace's folder and database connections.

Nothing here knows about records, scores or settings, or imports another package of KOBO.
"""
