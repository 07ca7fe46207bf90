"""Thin conversions of batches for each training framework."""
