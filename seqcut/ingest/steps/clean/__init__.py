"""The rows sorted, one to a step, with the gaps known."""
