"""The tables behind `kobo report`: each agent's metrics, its baseline, and whether to keep it."""
