"""Time steps, time zones, and the parsing of dates as people write them."""
