"""Code that runs in fork servers and cells. It imports nothing else of taskcell."""
