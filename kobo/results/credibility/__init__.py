"""The tables that say whom to trust, and the `Scorer` that computes any agent's credibility.

They cover scores, their history and trends, overrides, autonomy and the back-test. The formulas are in
`scoring.credibility`.
"""
