"""Code shared by the importers of tools' logs. Nothing here is specific to one tool."""
