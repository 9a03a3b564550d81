"""The statistics of credibility: the chance that an agent's next call is right."""
