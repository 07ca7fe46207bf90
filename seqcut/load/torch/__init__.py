"""Batches for PyTorch and its trainers."""
