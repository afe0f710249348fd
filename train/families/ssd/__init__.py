"""The single-shot multibox detector."""
