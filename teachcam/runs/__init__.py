"""A training run as the trainer writes it and the app reads it."""

OPTIONS_FILE = "run.json"  # it marks a run's folder, which readers of pictures pass over
