"""The tables of calibration, abstention and pooled forecasts, and the code that applies them to a call.

The formulas are in `scoring.forecasts`.
"""
