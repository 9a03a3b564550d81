"""The app, the JSON API for agents that live elsewhere, and the report as one HTML file.

A route parses its request, calls the library and renders a template. Rules and statistics do not belong here.
"""
