"""The importer of TradingAgents' state logs, with the text rules that find each report's rating."""
