"""Market series and prices, from FRED, Yahoo or files, with stock splits allowed for."""
