"""The logs of TradingAgents."""
