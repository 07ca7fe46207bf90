"""From typed columns to the cleaned table, in original units. It knows no border, scaler or window."""
