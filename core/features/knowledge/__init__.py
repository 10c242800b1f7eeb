"""What a team knows: the documents in its folder and in the store."""
