"""The built-in personas, one YAML file each, and the code that loads them and applies their style."""
