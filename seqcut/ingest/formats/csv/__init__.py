"""Reading CSV and other delimited text: decoding a file, finding its dialect, and parsing its rows."""
