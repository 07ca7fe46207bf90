"""The models of Darts on our batches."""

from dataclasses import asdict

import numpy as np
import pytest
import torch
from darts import TimeSeries, models
from darts.utils.data import SequentialTorchTrainingDataset
from darts.utils.likelihood_models.torch import GaussianLikelihood, PoissonLikelihood, QuantileRegression
from pytorch_lightning import Trainer

import seqcut
from tests.load.styles.shops import (
    PREDICT,
    QUIET,
    STEPS,
    dataset_of,
    error_beside_the_best_baseline,
    shops,
    trained,
    with_other_ends,
)

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::UserWarning")]

STYLE = "darts"
LAST = {"split": f"rest,0,{PREDICT}", "scaler": "none", "marks": "none", "features": ["sales", "visits"]}


def predicted(module, dataset):
    return dataset.dataloader("test", style=STYLE).predict(module)


def series_of(frame, vocabularies):
    """The targets, the past covariates and the future covariates of each shop, as Darts takes them."""
    targets, past, future = [], [], []
    for _, rows in frame.groupby("shop"):
        words = {word: rows[name] == word for name, vocabulary in vocabularies.items() for word in vocabulary}
        rows = rows.assign(**words).set_index("time")
        static = rows[["size", *vocabularies["region"]]][:1].astype("float32")
        for kind, columns in ((targets, ["sales"]), (past, ["visits"]), (future, ["price", *vocabularies["event"]])):
            kind.append(TimeSeries.from_dataframe(rows[columns].astype("float32"), static_covariates=static))
    return targets, past, future


def test_a_batch_equals_the_librarys_own_key_for_key():
    frame = shops()
    dataset = dataset_of(frame, label_len=2, **LAST)
    (batch,) = dataset.dataloader("test", style=STYLE)
    series = series_of(frame, dataset.manifest["vocabularies"])
    own = SequentialTorchTrainingDataset(*series, STEPS, PREDICT, max_samples_per_ts=1)
    samples = [asdict(own[number]) for number in range(len(own))]
    for key, tensor in asdict(batch).items():
        if tensor is None:
            assert samples[0][key] is None
        else:
            np.testing.assert_array_equal(tensor, np.stack([sample[key] for sample in samples]), strict=True)


@pytest.mark.parametrize(
    "kind",
    [
        models.TiDEModel,
        models.TFTModel,
        models.TSMixerModel,
        models.DLinearModel,
        models.NLinearModel,
        models.BlockRNNModel,
    ],
)
def test_the_forecasts_equal_those_of_the_models_own_predict(kind):
    frame = shops()
    dataset = dataset_of(frame, **LAST)
    keywords = {"likelihood": None, "loss_fn": torch.nn.MSELoss(), "pl_trainer_kwargs": QUIET | {"accelerator": "cpu"}}
    model = kind(input_chunk_length=STEPS, output_chunk_length=PREDICT, **keywords)
    found = predicted(dataset.darts(model), dataset)
    targets, past, future = series_of(frame, dataset.manifest["vocabularies"])
    own = model.predict(PREDICT, [each[:-PREDICT] for each in targets], past, future)
    np.testing.assert_allclose(found.values, [each.values() for each in own], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("likelihood", [None, QuantileRegression([0.1, 0.5, 0.9]), GaussianLikelihood()])
def test_a_model_learns_from_its_covariates_and_never_reads_what_it_forecasts(likelihood):
    frame = shops(count=8, days=150)
    frame.loc[40, "sales"] = np.nan
    options = {"features": ["sales", "visits"], "missing": "ffill", "marks": "none"}
    dataset = dataset_of(frame, mode="sliding", **options)
    keywords = {"hidden_size": 32, "dropout": 0.0, "optimizer_kwargs": {"lr": 0.005}, "random_state": 0}
    module = dataset.darts(models.TiDEModel(STEPS, PREDICT, likelihood=likelihood, **keywords))
    trained(module, dataset, STYLE, epochs=6, trainer=Trainer)
    assert error_beside_the_best_baseline(dataset, predicted(module, dataset)) < 0.25

    def at_the_end(*columns):
        torch.manual_seed(0)
        return predicted(module, dataset_of(with_other_ends(frame, *columns), "end", **LAST | options)).values

    assert np.array_equal(at_the_end(), at_the_end("sales", "visits"))
    assert not np.array_equal(at_the_end(), at_the_end("price"))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (models.NBEATSModel(STEPS, PREDICT), 'NBEATSModel, which cannot read "weekday"'),
        (models.TiDEModel(STEPS, 5), "input_chunk_length=8 and output_chunk_length=3"),
        (models.RNNModel(STEPS), "shifted inputs"),
        (models.TiDEModel(STEPS, PREDICT, add_encoders={"cyclic": {"future": ["month"]}}), "add_encoders="),
        (models.TiDEModel(STEPS, PREDICT, output_chunk_shift=2), "on windows with a lead of 0"),
        (models.TFTModel(STEPS, PREDICT, categorical_embedding_sizes={"region": 2}), "categorical_embedding_sizes="),
        (models.TiDEModel(STEPS, PREDICT, likelihood=PoissonLikelihood()), "which are no counts"),
        (models.TiDEModel, "takes a torch model of Darts"),
    ],
)
def test_a_model_that_cannot_be_served_is_refused_when_it_is_made(model, words):
    with pytest.raises(seqcut.SeqcutError, match=words):
        dataset_of(shops()).darts(model)
