"""The models of pytorch-forecasting on our batches."""

import numpy as np
import pandas as pd
import pytest
import pytorch_forecasting as library
import torch
from pytorch_forecasting.data import MultiNormalizer, NaNLabelEncoder, TorchNormalizer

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

STYLE = "pytorch-forecasting"
MODELS = {
    "TFT": (library.TemporalFusionTransformer, {"learning_rate": 0.03, "hidden_size": 8, "dropout": 0.0}),
    "N-HiTS": (
        library.NHiTS,
        {
            "learning_rate": 0.003,
            "hidden_size": 64,
            "loss": library.MAE(),
            "pooling_sizes": [1, 1, 1],
            "downsample_frequencies": [1, 1, 1],
        },
    ),
    "DeepAR": (library.DeepAR, {"learning_rate": 0.03, "hidden_size": 16, "rnn_layers": 1}),
}


def model_of(name, dataset):
    torch.manual_seed(0)
    kind, keywords = MODELS[name]
    return kind.from_dataset(dataset.pytorch_forecasting(), **keywords)


def predicted(model, dataset, split="test", **keywords):
    torch.manual_seed(0)
    return model.predict(dataset.dataloader(split, style=STYLE), trainer_kwargs={"logger": False}, **keywords)


def own_batch(frame, targets, fewest_steps):
    """All windows of the library's own loader, told to scale nothing, and in our order."""
    identities = [TorchNormalizer("identity") for _ in targets]
    own = library.TimeSeriesDataSet(
        frame.assign(row=frame.groupby("shop").cumcount()),
        time_idx="row",
        group_ids=["shop"],
        target=targets if len(targets) > 1 else targets[0],
        max_encoder_length=STEPS,
        min_encoder_length=fewest_steps,
        max_prediction_length=PREDICT,
        add_encoder_length=False,
        static_reals=["size"],
        static_categoricals=["region"],
        time_varying_known_reals=["price"],
        time_varying_known_categoricals=["event"],
        time_varying_unknown_reals=["sales", "visits"],
        target_normalizer=MultiNormalizer(identities) if len(targets) > 1 else identities[0],
        scalers=dict.fromkeys({"size", "price", "visits"} - set(targets)),
        categorical_encoders={name: NaNLabelEncoder(add_nan=True) for name in ("region", "event")},
    )
    # At the end of a series the library also has windows with fewer inputs than there are.
    longest = {}
    for number in range(len(own)):
        x = own[number][0]
        cutoff = int(x["groups"][0]), int(x["encoder_time_idx_start"] + x["encoder_length"])
        longest[cutoff] = max(longest.get(cutoff, (0, 0)), (int(x["encoder_length"]), number))
    order = [longest[cutoff][1] for cutoff in sorted(longest)]
    return next(iter(own.to_dataloader(train=False, batch_size=len(order), sampler=order)))


@pytest.mark.parametrize("min_steps", [None, 3])
@pytest.mark.parametrize("targets", [["sales"], ["sales", "visits"]])
def test_a_batch_equals_the_librarys_own_key_for_key(targets, min_steps):
    frame = shops(days=20)
    plain = {"split": "1", "mode": "sliding", "shuffle": "none", "scaler": "none", "marks": "none", "label_len": 2}
    dataset = dataset_of(frame, target=targets, features=["sales", "visits"], min_steps=min_steps, **plain)
    ((x, (y, weight)),) = dataset.dataloader(style=STYLE, batch_size=1000)
    own_x, (own_y, _) = own_batch(frame, targets, min_steps or STEPS)
    if "visits" not in targets:  # The library hands a model the future of a column that is not known in advance.
        own_x["decoder_cont"][..., -1] = 0
    torch.testing.assert_close((x, y), (own_x, own_y), rtol=0, atol=0)
    assert weight.all() if min_steps else weight is None


def test_the_description_has_the_roles_and_the_codes_and_gives_no_rows():
    dataset = dataset_of(shops(), features=["visits", "sales"])
    described = dataset.pytorch_forecasting()
    assert isinstance(described, library.TimeSeriesDataSet)
    assert described.reals == ["size", "weekday", "day", "dayofyear", "price", "visits", "sales"]
    assert described.categoricals == ["region", "event"]
    words = dataset.manifest["vocabularies"]["event"]
    assert described.transform_values("event", pd.Series(words)).tolist() == [1, 2, 3]
    with pytest.raises(seqcut.SeqcutError, match="holds none of the rows"):
        model_of("TFT", dataset).predict(described)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_learns_from_its_covariates_and_never_reads_what_it_forecasts(name):
    frame = shops(count=8, days=150)
    dataset = dataset_of(frame, mode="sliding", marks="none")
    model = trained(model_of(name, dataset), dataset, STYLE, epochs=6)
    assert error_beside_the_best_baseline(dataset, predicted(model, dataset)) < 0.25
    assert error_beside_the_best_baseline(dataset, dataset.dataloader("test", style=STYLE).predict(model)) < 0.25

    def at_the_end(rows, split):
        borders = {"test": "rest,12,3", "val": "rest,3,0"}[split]
        return predicted(model, dataset_of(rows, "end", split=borders, marks="none", scaler="none"), split)

    for split in ("val", "test"):
        forecasts = at_the_end(frame, split)
        assert torch.equal(at_the_end(with_other_ends(frame, "sales"), split), forecasts)
        assert not torch.equal(at_the_end(with_other_ends(frame, "price"), split), forecasts)


def test_only_training_and_validation_show_the_decoder_the_targets():
    dataset = dataset_of(shops())
    for split, is_shown in (("train", True), ("val", True), ("test", False)):
        x, (y, _) = next(iter(dataset.dataloader(split, style=STYLE)))
        assert torch.equal(x["decoder_cont"][..., -1], y * is_shown)
    assert not predicted(model_of("TFT", dataset), dataset, "val", return_x=True).x["decoder_cont"][..., -1].any()


def test_n_beats_learns_a_weekly_pattern():
    dataset = dataset_of(weekly(), mode="sliding", marks="none", known=None, static=None)
    torch.manual_seed(0)
    sizes = {"stack_types": ["generic"], "num_blocks": [1], "num_block_layers": [2], "widths": [64], "sharing": [False]}
    model = library.NBeats.from_dataset(dataset.pytorch_forecasting(), expansion_coefficient_lengths=[8], **sizes)
    scores = dataset.score(predicted(trained(model, dataset, STYLE, epochs=6), dataset))
    assert scores["predictions"]["mae"] < 0.2 * scores["repeat"]["mae"]


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (library.NBeats, {}, "only variable as input should be the target"),
        (library.NHiTS, {"min_steps": 3}, "only fixed encoder length"),
        (library.DeepAR, {"features": ["sales", "visits"]}, "variables have to be the same"),
    ],
)
def test_a_model_that_cannot_take_the_dataset_says_so_when_it_is_made(kind, options, words):
    with pytest.raises(AssertionError, match=words):
        kind.from_dataset(dataset_of(shops(), **options).pytorch_forecasting())


@pytest.mark.parametrize("targets", [["sales"], ["sales", "visits"]])
def test_every_form_of_output_goes_back_as_it_comes(targets):
    frame = shops()
    dataset = dataset_of(frame, target=targets, features=targets, log1p="sales", scale_by="window", label_len=2)
    model = trained(model_of("TFT", dataset), dataset.recut(mode="sliding"), STYLE, epochs=10)
    forecasts = dataset.dataloader("test", style=STYLE).predict(model)
    levels, table = forecasts.levels, dataset.to_frame(forecasts)
    assert levels == (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
    median = dataset.inverse(np.asarray(forecasts.median), batch=dataset.arrays("test"))
    np.testing.assert_allclose(table["prediction"], median.ravel(), rtol=1e-5, atol=1e-5)
    for keywords in ({"mode": "quantiles"}, {"mode": "raw"}, {"mode": "raw", "return_x": True, "return_index": True}):
        output = predicted(model, dataset, **keywords)
        pd.testing.assert_frame_equal(dataset.to_frame(output, quantiles=levels), table, rtol=1e-4, atol=1e-4)
    assert output.index["series"].tolist() == dataset.cutoffs()["series"].tolist()
    scores = dataset.score({"ours": forecasts, "raw": output, "points": predicted(model, dataset)}, quantiles=levels)
    assert scores["ours"]["wql"] == pytest.approx(scores["raw"]["wql"], rel=1e-4) and scores["points"]["mae"] > 0


def test_tomorrow_gets_the_forecast_that_the_same_window_has_in_test():
    frame = shops()
    dataset = dataset_of(frame)
    model = model_of("TFT", dataset)
    is_coming = frame["time"] > frame["time"].max() - pd.Timedelta(days=PREDICT)
    coming = dataset.apply(frame.assign(sales=frame["sales"].mask(is_coming)), last=True)
    served, tested = (each.to_frame(predicted(model, each), units="scaled") for each in (coming, dataset))
    tested = tested[tested["cutoff"] == tested["cutoff"].max()]
    np.testing.assert_allclose(served["prediction"], tested["prediction"], rtol=1e-5)


@pytest.mark.parametrize("metric", [library.MASE, library.MAE])
@pytest.mark.parametrize("batch_size", [PREDICT, 12])
def test_a_filled_target_has_no_weight_in_the_loss(metric, batch_size):
    frame = shops()
    frame.loc[50, "sales"] = np.nan
    dataset = dataset_of(frame, missing="ffill")
    x, y = next(iter(dataset.dataloader("test", style=STYLE, batch_size=batch_size)))
    forecasts = torch.full((batch_size, PREDICT), 9.0, requires_grad=True)
    history = (x["encoder_target"], x["encoder_lengths"]) if metric is library.MASE else ()
    metric()(forecasts, y, *history).backward()
    is_whole = dataset.arrays("test")["y_mask"][:batch_size].all(axis=(1, 2))
    assert (~is_whole).sum() == 1 and (forecasts.grad != 0).tolist() == [[whole] * PREDICT for whole in is_whole]


@pytest.mark.parametrize("kind", [library.NHiTS, library.NBeats, library.DeepAR, library.TemporalFusionTransformer])
def test_each_model_trains_on_filled_cells_with_its_default_loss_and_scores(kind, caplog):
    frame = weekly(count=2, days=90)
    frame.loc[[20, 70], "sales"] = np.nan
    dataset = dataset_of(frame, missing="ffill", marks="none", known=None, static=None)
    model = trained(kind.from_dataset(dataset.pytorch_forecasting()), dataset, STYLE, epochs=1)
    assert np.isfinite(dataset.dataloader("test", style=STYLE).predict(model).values).all()
    loader = dataset.dataloader("test", style=STYLE, batch_size=3)
    _, weights = model.predict(loader, return_y=True, trainer_kwargs={"logger": False}).y
    assert np.array_equal(weights, dataset.arrays("test")["y_mask"].all(axis=(1, 2)))
    assert "no weight" not in caplog.text


def test_a_batch_in_which_most_windows_have_no_weight_gets_a_warning(caplog):
    frame = shops()
    frame.loc[frame.index % 3 == 1, "sales"] = np.nan
    list(dataset_of(frame, missing="ffill", mode="sliding").dataloader(style=STYLE))
    assert caplog.text.count("no weight in the loss") == 1


def test_columns_may_have_names_that_the_library_forbids():
    names = {"sales": "cpu", "visits": "temp.max", "price": "weekday", "size": "temp_max", "region": "type"}
    roles = {"known": ["weekday", "event"], "static": ["temp_max", "type"], "features": ["cpu", "temp.max"]}
    dataset = dataset_of(shops().rename(columns=names), target="cpu", **roles)
    assert predicted(model_of("TFT", dataset), dataset).shape == (12, PREDICT)


def test_the_raw_output_of_a_model_of_counts_is_refused():
    dataset = dataset_of(shops(), scaler="none")
    model = library.TemporalFusionTransformer.from_dataset(dataset.pytorch_forecasting(), loss=library.PoissonLoss())
    for keywords in ({}, {"return_x": True}):
        with pytest.raises(seqcut.SeqcutError, match="it is a logarithm"):
            dataset.to_frame(predicted(model, dataset, mode="raw", **keywords))
    ours = dataset.to_frame(dataset.dataloader("test", style=STYLE).predict(model))
    pd.testing.assert_frame_equal(dataset.to_frame(predicted(model, dataset, return_x=True)), ours, rtol=1e-4)
