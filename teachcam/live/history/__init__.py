"""What the camera has seen, kept in an SQLite file."""
