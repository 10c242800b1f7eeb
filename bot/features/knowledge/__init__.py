"""Knowledge, as the program sets it up."""
