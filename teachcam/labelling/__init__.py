"""Building a dataset: capturing, labelling and carrying boxes through a take. No Qt."""
