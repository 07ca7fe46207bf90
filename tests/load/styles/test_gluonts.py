"""The models of GluonTS on our batches."""

import numpy as np
import pytest
import torch
from gluonts.dataset.common import ListDataset
from gluonts.torch.distributions import QuantileOutput
from gluonts.torch.model.d_linear import DLinearEstimator
from gluonts.torch.model.deepar import DeepAREstimator
from gluonts.torch.model.patch_tst import PatchTSTEstimator
from gluonts.torch.model.simple_feedforward import SimpleFeedForwardEstimator
from gluonts.torch.model.tft import TemporalFusionTransformerEstimator
from gluonts.torch.model.tide import TiDEEstimator
from gluonts.transform import ValidationSplitSampler

import seqcut
from tests.load.styles.shops import (
    PREDICT,
    STEPS,
    dataset_of,
    error_beside_the_best_baseline,
    shops,
    trained,
    weekly,
    with_other_ends,
)

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::UserWarning")]

STYLE = "gluonts"
WIDE = dict.fromkeys(("feat_proj_hidden_dim", "encoder_hidden_dim", "decoder_hidden_dim", "temporal_hidden_dim"), 16)
MODELS = {
    "TiDE": (TiDEEstimator, WIDE | {"lr": 0.01, "dropout_rate": 1e-6}),
    "PatchTST": (
        PatchTSTEstimator,
        {"lr": 0.005, "patch_len": 4, "stride": 4, "dropout": 0.0, "num_encoder_layers": 1},
    ),
    "DLinear": (DLinearEstimator, {"lr": 0.01, "kernel_size": 3}),
    "SimpleFeedForward": (SimpleFeedForwardEstimator, {"lr": 0.01}),
}
LAST = {"split": f"rest,0,{PREDICT}", "scaler": "none"}


def model_of(name, dataset, **keywords):
    torch.manual_seed(0)
    return dataset.gluonts(MODELS[name][0], **MODELS[name][1] | keywords)


def predicted(model, dataset, split="test", **keywords):
    return dataset.dataloader(split, style=STYLE).predict(model, **keywords)


def entries_of(frame, vocabularies):
    entries = []
    for _, rows in frame.groupby("shop"):
        events = [rows["event"] == word for word in vocabularies["event"]]
        entries.append(
            {
                "start": rows["time"].iloc[0],
                "target": rows["sales"].to_numpy(),
                "feat_dynamic_real": np.array([rows["price"], *events], float),
                "feat_static_real": rows["size"].to_numpy()[:1],
                "feat_static_cat": [1 + vocabularies["region"].index(rows["region"].iloc[0])],
            }
        )
    return ListDataset(entries, freq="D")


def own_batch(estimator, entries):
    """The last window of each series, from the library's own loader."""
    rows = estimator.create_transformation().apply(entries, is_train=True)
    return next(iter(estimator.create_validation_data_loader(rows, estimator.create_lightning_module())))


def test_a_batch_equals_the_librarys_own_key_for_key():
    frame = shops()
    dataset = dataset_of(frame, marks="none", label_len=2, **LAST)
    (batch,) = dataset.dataloader("test", style=STYLE)
    entries = entries_of(frame, dataset.manifest["vocabularies"])
    sizes = {"prediction_length": PREDICT, "context_length": STEPS, "num_feat_dynamic_real": 4}
    own = own_batch(PatchTSTEstimator(patch_len=4, **sizes), entries)
    assert len(own) == 6
    torch.testing.assert_close({key: batch[key] for key in own}, own, rtol=0, atol=0)

    static = {"num_feat_static_real": 1, "num_feat_static_cat": 1, "cardinality": [3]}
    own = own_batch(TiDEEstimator("D", **sizes, **static), entries)
    for key in ("past_time_feat", "future_time_feat"):  # TiDE's first seven are its calendar, of which we have three.
        own[key] = own[key][..., [3, 2, 4, 7, 8, 9, 10]]
    (batch,) = dataset.recut(marks="timef").dataloader("test", style=STYLE)
    torch.testing.assert_close(batch, own, rtol=0, atol=1e-7)


def test_holes_and_padding_equal_the_librarys_own():
    frame = shops().drop(range(60, 114))  # The second shop has three inputs.
    frame.loc[54, "sales"] = frame.loc[179, "sales"] = np.nan
    dataset = dataset_of(frame, known=None, static=None, missing="keep", min_steps=3, **LAST)
    (batch,) = dataset.dataloader("test", style=STYLE)
    entries = [{"start": rows["time"].iloc[0], "target": rows["sales"].to_numpy()} for _, rows in frame.groupby("shop")]
    sampler = ValidationSplitSampler(min_future=PREDICT)
    own = own_batch(DLinearEstimator(PREDICT, STEPS, validation_sampler=sampler), ListDataset(entries, freq="D"))
    assert (own["past_observed_values"] == 0).sum() == 6 and (own["future_observed_values"] == 0).sum() == 1
    torch.testing.assert_close({key: batch[key] for key in own}, own, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["TiDE", "PatchTST"])
def test_a_model_learns_from_its_covariates_and_never_reads_what_it_forecasts(name):
    frame = shops(count=8, days=150)
    dataset = dataset_of(frame, mode="sliding")
    model = trained(model_of(name, dataset), dataset, STYLE, epochs=10)
    assert error_beside_the_best_baseline(dataset, predicted(model, dataset)) < 0.25
    same, other_sales, other_prices = (
        predicted(model, dataset_of(with_other_ends(frame, *columns), "end", **LAST)).values
        for columns in ([], ["sales"], ["price"])
    )
    assert np.array_equal(same, other_sales) and not np.array_equal(same, other_prices)


@pytest.mark.parametrize("name", ["DLinear", "SimpleFeedForward"])
def test_a_model_learns_the_weekly_pattern_of_each_of_several_targets(name):
    frame = weekly()
    frame["other"] = frame["sales"].to_numpy()[::-1] * 100
    both = ["sales", "other"]
    dataset = dataset_of(frame, mode="sliding", known=None, static=None, target=both, features=both[::-1])
    scores = dataset.score(predicted(trained(model_of(name, dataset), dataset, STYLE, epochs=5), dataset))
    assert scores["predictions"]["wape"] < 0.25 * scores["repeat"]["wape"]


@pytest.mark.parametrize("output", [{}, {"distr_output": QuantileOutput([0.1, 0.5, 0.9])}])
def test_the_forecasts_equal_those_of_the_librarys_own_predictor(output):
    frame = shops()
    dataset = dataset_of(frame, **LAST)
    model = model_of("DLinear", dataset, scaling="std", **output)
    estimator = DLinearEstimator(PREDICT, STEPS, **output)
    predictor = estimator.create_predictor(estimator.create_transformation(), model)
    past = frame[frame["time"] <= dataset.cutoffs()["cutoff"].max()]
    own = predictor.predict(entries_of(past, dataset.manifest["vocabularies"]))
    expected = [np.stack([forecast.quantile(level) for level in (0.1, 0.5, 0.9)], axis=1) for forecast in own]
    found = predicted(model, dataset, quantiles=[0.1, 0.5, 0.9])
    np.testing.assert_allclose(found.values[:, :, 0], np.sort(expected), rtol=1e-4)  # Ours never cross.


def test_a_notice_names_the_columns_that_a_model_does_not_read(caplog):
    dataset = dataset_of(shops(), features=["sales", "visits"])
    for name, unread in (("TiDE", '"visits"'), ("DLinear", '"visits", "price", "event", "size"')):
        with caplog.at_level("INFO", "seqcut"):
            model_of(name, dataset)
        assert f"{name} does not read {unread}" in caplog.text


@pytest.mark.parametrize(
    ("estimator", "keywords", "words"),
    [
        (DeepAREstimator, {}, "cannot serve DeepAR, which reads past_time_feat of shape"),
        (TemporalFusionTransformerEstimator, {}, "which reads feat_dynamic_real"),
        (TiDEEstimator, {"context_length": 4}, "the dataset decides context_length"),
        (DLinearEstimator(3), {}, "takes the class of an estimator"),
    ],
)
def test_a_model_that_cannot_be_served_is_refused_when_it_is_made(estimator, keywords, words):
    with pytest.raises(seqcut.SeqcutError, match=words):
        dataset_of(shops()).gluonts(estimator, **keywords)


def test_a_model_of_other_windows_or_other_quantiles_is_refused():
    dataset = dataset_of(shops())
    model = model_of("TiDE", dataset, distr_output=QuantileOutput([0.1, 0.5, 0.9]))
    with pytest.raises(seqcut.SeqcutError, match=r"past_target of shape \(8,\) where a window has \(9,\)"):
        predicted(model, dataset.recut(steps=9))
    with pytest.raises(seqcut.SeqcutError, match="the model predicts the quantiles"):
        predicted(model, dataset, quantiles=[0.25, 0.5])
