"""Getting labelled pictures: collecting frames, clicks, carrying boxes through a take, and checking it."""
