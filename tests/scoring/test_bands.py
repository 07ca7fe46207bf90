import numpy as np
import pytest

import seqcut
from tests.helpers import hourly


@pytest.mark.parametrize("levels", ["0.1,0.5,0.9", "0.1,0.2,0.9"])
def test_quantiles_are_not_calibrated_since_no_command_could_use_their_bands(cut, levels):
    dataset = cut(hourly(200), steps=4)
    quantiles = dataset.arrays("val")["y"][..., None] + np.array([-0.1, 0, 0.1])
    with pytest.raises(seqcut.SeqcutError, match="for point forecasts"):
        dataset.calibrate(quantiles, 50, quantiles=levels)
