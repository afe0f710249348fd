"""From a trained network to a model file, checked against the network."""
