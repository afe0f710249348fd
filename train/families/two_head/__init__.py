"""One box and one class for a picture."""
