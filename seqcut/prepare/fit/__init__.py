"""Stage 5: the scaler, the vocabularies and the fill values, from the training rows."""
