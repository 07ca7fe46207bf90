"""From input files to clean, scaled rows."""
