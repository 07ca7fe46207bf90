"""The rows after every transform, and their runs. They are the loader's cache."""
