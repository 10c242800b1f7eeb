"""The Members page and its routes."""
