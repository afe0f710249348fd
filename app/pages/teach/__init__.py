"""The guided path from a new object to live boxes on it."""
