"""The tables of calibration, abstention and pooled forecasts."""
