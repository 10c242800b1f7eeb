"""Past incidents."""
