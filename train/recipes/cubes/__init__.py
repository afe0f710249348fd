"""The recipe for the bundled cube detector: `python -m train.cubes DATA`."""
