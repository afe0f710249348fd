"""The parts of `teachcam compare`: training a family, measuring a model, and writing the results."""
