"""Networks built from Ultralytics' modules, and trained with its loss."""
