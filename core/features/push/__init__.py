"""Web push: an ask reaches the phone of whoever may answer it, if they turned that on."""
