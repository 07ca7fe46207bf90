"""Batches as the models of other libraries take them. Each style is one module, which alone imports its library."""
