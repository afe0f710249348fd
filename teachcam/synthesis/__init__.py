"""Making training pictures: views, camera faults, sprites and pasting."""
