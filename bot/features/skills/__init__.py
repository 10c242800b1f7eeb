"""Installed skills, as the program sets them up."""
