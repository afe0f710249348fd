"""A training run as the trainer writes it and the app reads it, and the child process that it runs in."""
