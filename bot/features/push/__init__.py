"""Web push in the console."""
