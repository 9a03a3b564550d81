"""The app's pages. Each module has a router, and each route renders one template."""
