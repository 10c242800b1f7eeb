"""Checking the figures and names in a text against the results that it cites, with no model."""
