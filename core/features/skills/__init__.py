"""Skills that an admin installs from an archive. They are kept in the store."""
