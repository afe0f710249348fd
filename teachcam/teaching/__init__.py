"""A lesson, from an object's name to its published model."""
