"""Postmortems and their action items."""
