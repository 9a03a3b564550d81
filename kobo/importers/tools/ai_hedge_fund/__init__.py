"""The logs of ai-hedge-fund."""
