"""The one way to store a record (`check_and_store`), and the rules that depend on what is stored."""
