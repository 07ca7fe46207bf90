"""Settings that make the process quicker and change no result. The library leaves them to the program that owns it."""

import gc
import os


def prepare(writes: bool) -> None:
    """Before NumPy is imported. ``writes`` says that the command makes a dataset."""
    # Searching the imported modules for garbage, as they load and again at the end, is a tenth of a small job.
    gc.set_threshold(100_000)
    if writes:
        # No matrix is multiplied, and the threads of OpenBLAS would spin for a while on cores that have work to do.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
