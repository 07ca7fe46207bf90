"""Predictions in bfloat16, which mixed precision gives and NumPy lacks."""

import ml_dtypes
import numpy as np
import pytest
import torch

from tests.helpers import hourly


@pytest.mark.parametrize("kind", ["torch", "numpy"])
def test_bfloat16_is_scored_and_inverted_as_its_values_are(cut, kind):
    dataset = cut(hourly(300), steps=6, predict=2)
    tensor = torch.tensor(dataset.arrays("test")["y"], requires_grad=True).bfloat16()
    exact = tensor.detach().float().numpy()
    given = tensor if kind == "torch" else exact.astype(ml_dtypes.bfloat16)
    assert dataset.score(given) == dataset.score(exact)
    assert np.array_equal(dataset.inverse(given), dataset.inverse(exact))
