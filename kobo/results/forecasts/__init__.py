"""The tables of calibration, abstention and pooled forecasts.

The formulas are in `scoring.forecasts`.
"""
