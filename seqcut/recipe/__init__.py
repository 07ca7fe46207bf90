"""All that is learnt from the training rows: the borders of the splits, and the transforms."""
