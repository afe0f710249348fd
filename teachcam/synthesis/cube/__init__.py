"""A small renderer of Rubik's cubes, for the demo, the sample dataset and training."""
