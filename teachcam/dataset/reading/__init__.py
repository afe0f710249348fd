"""From a folder to a checked dataset: finding its labels, pairing and mending them, and its health."""
