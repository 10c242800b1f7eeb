"""Members that admins manage from a chat or the console, and requests for access."""
