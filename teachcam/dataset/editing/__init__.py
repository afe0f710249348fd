"""A dataset that is open for editing: its pictures, takes and states."""
