"""The review app, and the JSON API for agents that live elsewhere.

A route parses its request, calls the library and renders a template. Rules and statistics do not belong here.
"""
