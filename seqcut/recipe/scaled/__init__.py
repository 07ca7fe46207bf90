"""The rows after every transform, and their runs. A dataset stores them as the cache that the loader reads."""
