"""The last 30 days in figures."""
