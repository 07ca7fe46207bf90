"""The dataset on disk: manifest, rows, shards, and publishing them whole."""
