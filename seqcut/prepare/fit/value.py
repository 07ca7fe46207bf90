"""What the fit stage returns."""

from seqcut.core.record import record
from seqcut.core.scaler import Scaler


@record
class Fitted:
    """All that is learnt from the training rows."""

    scaler: Scaler
    means: Scaler | None  # for --missing mean: each mean is a center
    vocabularies: dict[str, list[str]]  # the sorted words of each coded column
