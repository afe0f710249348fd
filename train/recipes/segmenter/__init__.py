"""How the bundled segmenter is made from Meta's SAM 2.1."""
