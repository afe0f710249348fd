"""A training run as the trainer writes it and the app reads it."""
