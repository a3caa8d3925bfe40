"""What a model is, with nothing of its library left."""
