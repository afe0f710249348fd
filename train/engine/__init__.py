"""A training run from top to bottom, and its one loop."""
