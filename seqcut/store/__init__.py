"""The dataset on disk: its manifest, rows and shards, and how a dataset is published atomically."""
