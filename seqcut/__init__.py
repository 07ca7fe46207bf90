"""Cut time series into training windows, and load them.

The names in ``__all__`` are the public API. Submodules are private.
"""

from seqcut.api import Dataset, decoder_input, folds, inspect, mix, open, score, split
from seqcut.messages.errors import SeqcutError
from seqcut.version import __version__

__all__ = [
    "Dataset",
    "SeqcutError",
    "__version__",
    "decoder_input",
    "folds",
    "inspect",
    "mix",
    "open",
    "score",
    "split",
]
