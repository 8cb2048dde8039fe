"""How time and memory grow with the size of a model and of its input."""
