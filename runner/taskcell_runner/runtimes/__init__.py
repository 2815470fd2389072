"""What each language's cells are made of: their command, and the files that they may read."""
