"""What holds for every style: epochs, workers, ranks, mixes, transforms, refusals and the laws."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from darts.models import TiDEModel
from gluonts.torch.distributions import ImplicitQuantileNetworkOutput, NegativeBinomialOutput
from gluonts.torch.model.tide import TiDEEstimator
from hypothesis import assume
from hypothesis import strategies as st
from pytorch_forecasting import TemporalFusionTransformer
from pytorch_forecasting.metrics import NegativeBinomialDistributionLoss, PoissonLoss, QuantileLoss

import seqcut
from seqcut.load.forecasts import Forecasts
from tests.laws.cases import cases
from tests.laws.harness import EXAMPLES, law, may_be_refused
from tests.load.styles.shops import (
    PREDICT,
    STEPS,
    dataset_of,
    shops,
)

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::UserWarning")]

STYLES = ["pytorch-forecasting", "gluonts", "darts"]
MODELS = {
    "pytorch-forecasting": lambda dataset: TemporalFusionTransformer.from_dataset(dataset.pytorch_forecasting()),
    "gluonts": lambda dataset: dataset.gluonts(TiDEEstimator),
    "darts": lambda dataset: dataset.darts(
        TiDEModel(*(dataset.manifest["options"][key] for key in ("steps", "predict")))
    ),
}


def y_of(batch, targets=1):
    """Return the forecast rows of a batch of any style, as (windows, rows, targets)."""
    if isinstance(batch, dict):
        return batch["future_target"].unflatten(0, (-1, targets)).swapaxes(1, 2).numpy()
    if isinstance(batch, tuple | list):
        return np.stack(batch[1][0] if targets > 1 else [batch[1][0]], axis=2)
    return batch.future_target.numpy()


def assert_same_windows(styled, plain):
    np.testing.assert_array_equal(np.concatenate(list(map(y_of, styled))), np.concatenate([b["y"] for b in plain]))


@pytest.mark.parametrize("style", STYLES)
def test_epochs_workers_and_resuming_are_as_without_a_style(style):
    dataset = dataset_of(shops(days=200))
    plain, styled = (dataset.dataloader(batch_size=8, style=each) for each in (None, style))
    with_workers = dataset.dataloader(batch_size=8, style=style, num_workers=1)
    for _ in range(2):
        expected = list(plain)
        assert_same_windows(styled, expected)
        assert_same_windows(with_workers, expected)
    next(iter(styled))
    resumed = dataset.dataloader(batch_size=8, style=style)
    resumed.load_state_dict(styled.state_dict())
    assert_same_windows(resumed, list(plain)[1:])


def test_two_ranks_share_the_batches_as_without_a_style():
    dataset_of(shops(days=200))
    Path("ranks.py").write_text(
        "import numpy, seqcut, torch.distributed as ranks\n"
        "ranks.init_process_group('gloo')\n"
        "loader = seqcut.open('shops').dataloader(style='gluonts', batch_size=4)\n"
        "numpy.save(f'rank{ranks.get_rank()}', numpy.concatenate([batch['future_target'] for batch in loader]))\n"
    )
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([sys.executable, *launcher, "ranks.py"], check=True)
    for rank in range(2):
        found = np.load(f"rank{rank}.npy")
        own = np.concatenate(
            [batch["y"] for batch in seqcut.open("shops").batches(rank=rank, world_size=2, batch_size=4)]
        )
        assert len(found) > 20 and np.array_equal(found, own[: len(found), :, 0])


@pytest.mark.parametrize("style", STYLES)
def test_a_mix_is_served_with_the_longest_vocabularies_and_a_transform_runs_first(style):
    first = dataset_of(shops(), "first")
    later = shops(seed=1).replace({"event": {"fair": "strike"}, "shop": {"shop 0": "new"}})
    later["time"] -= pd.Timedelta(days=700)
    mixed = seqcut.mix([first, seqcut.split(later, like=first.path, out="later")])

    def noisy(batch, random):
        batch["y"] += random.normal(size=batch["y"].shape).astype(np.float32)
        return batch

    assert_same_windows(mixed.dataloader(style=style, transform=noisy), mixed.dataloader(transform=noisy))
    mixed.manifest = first.manifest
    model = MODELS[style](mixed)
    forecasts = mixed.dataloader("test", style=style).predict(model)
    assert forecasts.values.shape[:3] == (24, PREDICT, 1)
    for dataset, own in ((first, forecasts.values[:12]), (seqcut.open("later"), forecasts.values[12:])):
        assert dataset.score(forecasts) == dataset.score(Forecasts(own, forecasts.levels))
    coming = [
        each.apply(rows, last=True, missing="ffill") for each, rows in ((first, shops()), (seqcut.open("later"), later))
    ]
    assert len(coming[0].to_frame(seqcut.mix(coming).dataloader("test", style=style).predict(model))) == 3 * PREDICT
    if style != "pytorch-forecasting":
        with pytest.raises(seqcut.SeqcutError, match="the loader of a mix"):
            first.dataloader("test", style=style).predict(model)
    with pytest.raises(seqcut.SeqcutError, match="needs x with all its columns"):
        next(iter(first.dataloader(style=style, transform=lambda batch, _: (batch["x"], batch["y"]))))


def test_forecasts_are_refused_for_other_windows_of_the_same_shape():
    dataset = dataset_of(shops())
    model = MODELS["gluonts"](dataset)
    of_val = dataset.dataloader("val", style="gluonts").predict(model)
    assert dataset.score(of_val, split="val") == dataset.score(Forecasts(of_val.values, of_val.levels), split="val")
    for given in (of_val, of_val.median):
        with pytest.raises(seqcut.SeqcutError, match="are of val, and not of test"):
            dataset.to_frame(given)
    with pytest.raises(seqcut.SeqcutError, match="made for other windows"):
        dataset_of(shops(), "other", scaler="minmax").score(of_val, split="val")
    with pytest.raises(seqcut.SeqcutError, match="another order"):
        dataset.score(dataset.dataloader(style="gluonts", epoch=1).predict(model), split="train")
    yesterday, today = (dataset.apply(shops(days=days), last=True, missing="ffill") for days in (70, 71))
    coming = yesterday.dataloader("test", style="gluonts").predict(model)
    assert len(yesterday.to_frame(coming)) == 3 * PREDICT
    with pytest.raises(seqcut.SeqcutError, match="made for other windows"):
        today.to_frame(coming)


@pytest.mark.parametrize("style", STYLES)
def test_a_transform_may_shorten_the_inputs_only_alike_and_where_models_take_that(style):
    def first_batch(*names):
        def shorter(batch, _):
            return batch | {name: batch[name][:, 3:] for name in names}

        return next(iter(dataset_of(shops()).dataloader(style=style, transform=shorter)))

    with pytest.raises(seqcut.SeqcutError, match="and the transform returns"):
        first_batch("x")
    if style == "pytorch-forecasting":
        assert first_batch("x", "x_mark")[0]["encoder_cont"].shape[1] == 5
    else:
        with pytest.raises(seqcut.SeqcutError, match="keep the length"):
            first_batch("x", "x_mark")


def test_a_distribution_of_counts_needs_unscaled_targets():
    counts = shops().assign(sales=lambda frame: (50 * frame["sales"]).round().abs())
    with pytest.raises(seqcut.SeqcutError, match="which are no counts"):
        dataset_of(counts).gluonts(TiDEEstimator, distr_output=NegativeBinomialOutput())
    dataset = dataset_of(counts, scaler="none")
    model = dataset.gluonts(TiDEEstimator, distr_output=NegativeBinomialOutput())
    assert (dataset.dataloader("test", style="gluonts").predict(model).values % 1 == 0).all()
    model = TemporalFusionTransformer.from_dataset(
        dataset.pytorch_forecasting(), loss=NegativeBinomialDistributionLoss()
    )
    assert (dataset.dataloader("test", style="pytorch-forecasting").predict(model).values >= 0).all()
    scaled = dataset_of(counts, "scaled")
    model = TemporalFusionTransformer.from_dataset(scaled.pytorch_forecasting(), loss=PoissonLoss())
    with pytest.raises(seqcut.SeqcutError, match="PoissonLoss on scaled targets"):
        scaled.dataloader("test", style="pytorch-forecasting").predict(model)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", ["x_mark", "y_mark", "static"])
def test_a_transform_may_not_blur_the_codes_of_categories(style, name):
    loader = dataset_of(shops()).dataloader(style=style, transform=lambda batch, _: batch | {name: batch[name] + 0.1})
    with pytest.raises(seqcut.SeqcutError, match="stand for no category"):
        next(iter(loader))


@pytest.mark.parametrize("style", STYLES)
def test_a_transform_may_return_reversed_views(style):
    def backwards(batch, _):
        return {name: array[::-1] for name, array in batch.items()}

    dataset = dataset_of(shops())
    (styled,) = dataset.dataloader("test", style=style, transform=backwards)
    assert np.array_equal(y_of(styled), dataset.arrays("test")["y"][::-1])


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("new_word", [{"region": {"east": "south"}}, {"event": {"fair": "strike"}}])
def test_new_words_are_served_through_apply_and_refused_through_like(style, new_word):
    dataset, rows = dataset_of(shops()), shops().replace(new_word)
    model = MODELS[style](dataset)
    assert (
        len(dataset.apply(rows, last=True, missing="ffill").dataloader("test", style=style).predict(model).values) == 3
    )
    with pytest.raises(seqcut.SeqcutError, match="for rows with new words, predict with a dataset of"):
        seqcut.split(rows, like=dataset.path, out="later").dataloader("test", style=style).predict(model)


def test_saved_quantiles_score_as_those_in_memory():
    dataset = dataset_of(shops())
    forecasts = dataset.dataloader("test", style=STYLES[0]).predict(MODELS[STYLES[0]](dataset))
    np.save("forecasts.npy", forecasts)
    assert dataset.score({"a": "forecasts.npy"}, quantiles=forecasts.levels) == dataset.score({"a": forecasts})


def test_no_forecast_is_made_through_a_transform_that_moves_windows():
    dataset = dataset_of(shops())
    loader = dataset.dataloader(
        "test", style="gluonts", transform=lambda b, _: {k: v[::-1].copy() for k, v in b.items()}
    )
    with pytest.raises(seqcut.SeqcutError, match="changes the order"):
        loader.predict(MODELS["gluonts"](dataset))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("options", "keywords", "words"),
    [
        ({"panel": True, "known": None, "static": None}, {}, "cannot serve --panel"),
        ({"predict": 0, "target": None}, {}, "forecasts nothing"),
        ({"features": "visits"}, {}, 'targets that are no inputs: "sales"'),
        ({"missing": "keep"}, {}, "cannot serve --missing keep"),
        ({}, {"keys": "x"}, "takes no keys="),
        ({}, {"time_major": True}, "takes no time_major="),
        ({}, {"collate_fn": list}, "takes no collate_fn="),
    ],
)
def test_what_a_style_cannot_carry_is_refused_when_the_loader_is_made(style, options, keywords, words):
    with pytest.raises(seqcut.SeqcutError, match=words):
        dataset_of(shops(), **options).dataloader(style=style, **keywords)


def served_or_refused(case, style):
    """A style gives the windows of ``ds.arrays``, and a model's forecasts for them are finite and go back."""
    with may_be_refused():
        dataset = case.split()
        split = list(dataset.manifest["splits"])[-1]
        loader = dataset.dataloader(split, style=style)
    assume(split != "train")
    arrays, options = dataset.arrays(split), dataset.manifest["options"]
    y = arrays["y"][:, -options["predict"] :]
    found = np.concatenate([y_of(batch, y.shape[2]) for batch in loader])
    np.testing.assert_array_equal(found, np.nan_to_num(y).astype(np.float32))
    forecasts = loader.predict(MODELS[style](dataset))
    assert forecasts.values.shape[:3] == y.shape and np.isfinite(forecasts.values).all()
    assert len(dataset.to_frame(forecasts, split)) == y.size


def is_a_plain_forecast(case):
    return case.options.get("predict") and not {"panel", "group"} & {
        name for name, value in case.options.items() if value
    }


test_any_dataset_is_served_or_refused = law(
    served_or_refused, cases().filter(is_a_plain_forecast), st.sampled_from(STYLES), examples=EXAMPLES // 3
)


def test_some_of_a_models_own_quantiles_can_be_chosen_in_whatever_order_it_has_them():
    dataset = dataset_of(shops())
    model = TemporalFusionTransformer.from_dataset(dataset.pytorch_forecasting(), loss=QuantileLoss([0.9, 0.5, 0.1]))
    loader = dataset.dataloader("test", style="pytorch-forecasting")
    every, some = loader.predict(model), loader.predict(model, quantiles=[0.1, 0.9])
    assert (every.levels, some.levels) == ((0.1, 0.5, 0.9), (0.1, 0.9))
    assert np.array_equal(some.values, every.values[..., ::2])
    with pytest.raises(seqcut.SeqcutError, match="the model predicts the quantiles"):
        loader.predict(model, quantiles=[0.2])


def test_no_dataset_gets_a_darts_model_that_another_may_have_trained():
    dataset, model = dataset_of(shops()), TiDEModel(STEPS, PREDICT)
    first = dataset.darts(model)
    with pytest.raises(seqcut.SeqcutError, match="built before"):
        dataset.darts(model)
    assert dataset.darts(model.untrained_model()) is not first


def test_a_keyword_for_the_own_loader_of_gluonts_is_refused():
    with pytest.raises(seqcut.SeqcutError, match="batch_size has no effect"):
        dataset_of(shops()).gluonts(TiDEEstimator, batch_size=4)


def test_a_gluonts_model_that_could_not_predict_is_refused_before_it_is_trained():
    with pytest.raises(seqcut.SeqcutError, match="only random quantiles"):
        dataset_of(shops()).gluonts(TiDEEstimator, distr_output=ImplicitQuantileNetworkOutput())
