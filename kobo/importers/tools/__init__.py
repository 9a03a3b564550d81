"""Other tools' logs: a module for each tool, which turns its files into calls. `registry` lists them."""
