"""Memory, as the program sets it up."""
