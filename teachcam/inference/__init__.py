"""Running a model file: frame in, boxes out."""
