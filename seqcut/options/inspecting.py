"""The options of ``split`` that ``inspect`` takes too, because they decide how a file is read."""

from seqcut.options.declare import COLUMNS, READING, SHAPING
from seqcut.options.split import FLAGS

INSPECT_OPTIONS = (
    *(name for name, flag in FLAGS.items() if flag.group in (COLUMNS, SHAPING, READING)),
    "group", "label_column", "freq", "resample", "agg", "snap", "zero_fill", "tz", "duplicates", "as_of", "ahead",
)  # fmt: skip
