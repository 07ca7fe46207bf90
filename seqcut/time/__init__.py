"""Steps, zones, and dates as people write them."""
