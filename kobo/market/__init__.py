"""Market series from FRED, and the regimes that they imply."""
