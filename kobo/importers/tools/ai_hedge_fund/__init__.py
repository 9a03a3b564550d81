"""The importer of ai-hedge-fund's logs: `fund_files` recognises them, and `reader` turns them into calls."""
