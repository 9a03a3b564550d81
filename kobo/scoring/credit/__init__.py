"""The statistics of credit: Shapley values and Elo ratings."""
