"""The cleaned table in original units. ``ingest`` makes it from files, and all later work starts from it."""
