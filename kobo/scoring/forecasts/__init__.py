"""The statistics of forecasts: calibration, abstention and pooling."""
