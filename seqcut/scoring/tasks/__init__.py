"""One module for each task: the shape of its predictions, its baselines, and its scores."""
