"""The tables that say who earned the result: each decision's pnl, Shapley values and Elo ratings.

The formulas are in `scoring.credit`.
"""
