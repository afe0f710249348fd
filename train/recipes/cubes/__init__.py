"""The recipe for the bundled cube detector."""
