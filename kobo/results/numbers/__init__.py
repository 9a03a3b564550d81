"""The tables about forecasts of numbers: each agent's bias and ranges, and the team's pool."""
