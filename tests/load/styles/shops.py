"""Sales that only their covariates explain, and the quiet training of a model on them."""

import numpy as np
import pandas as pd

import seqcut

STEPS, PREDICT = 8, 3
EVENTS = {"none": 0.0, "fair": 2.0, "storm": -2.0}
ROLES = {"id": "shop", "target": "sales", "known": ["price", "event"], "static": ["size", "region"]}
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}


def shops(count=3, days=60, seed=0):
    random = np.random.RandomState(seed)
    frames = []
    for number in range(count):
        price, event = random.normal(size=days).round(2), random.choice(list(EVENTS), days)
        sales = 10 + number % 3 - 2 * price + [EVENTS[word] for word in event] + random.normal(0, 0.1, days)
        columns = {"sales": sales.round(2), "visits": random.normal(size=days).round(2), "price": price, "event": event}
        static = {"shop": f"shop {number}", "size": 1.0 + number % 3, "region": ("west", "east")[number % 2]}
        frames.append(pd.DataFrame({"time": pd.date_range("2021-03-01", periods=days)} | columns | static))
    return pd.concat(frames, ignore_index=True)


def dataset_of(frame, out="shops", **options):
    usual = {"steps": STEPS, "predict": PREDICT, "split": "rest,12,12", "scaler": "standard", "features": "sales"}
    chosen = {name: value for name, value in (ROLES | usual | options).items() if value is not None}
    return seqcut.split(frame, out=out, shards=False, force=True, **chosen)


def weekly(count=8, days=150):
    """Sales with a weekly pattern of each shop's own, for models that read no covariates."""
    frame = shops(count, days)[["time", "shop"]]
    pattern = np.random.RandomState(0).normal(size=(count, 7))
    return frame.assign(sales=10 + pattern[np.arange(count).repeat(days), frame["time"].dt.weekday].round(2))


def trained(model, dataset, style, epochs, trainer=None):
    import lightning

    trainer = (trainer or lightning.Trainer)(max_epochs=epochs, accelerator="cpu", **QUIET)
    trainer.fit(model, *(dataset.dataloader(split, style=style, batch_size=64) for split in ("train", "val")))
    return model


def error_beside_the_best_baseline(dataset, predictions, **options):
    maes = {name: scores["mae"] for name, scores in dataset.score(predictions, **options).items()}
    return maes.pop("predictions") / min(maes["repeat"], maes["seasonal"])


def with_other_ends(frame, *columns):
    """Return the rows with other values in the last days, which the last window of each shop forecasts."""
    is_forecast = frame["time"] > frame["time"].max() - pd.Timedelta(days=PREDICT)
    return frame.assign(**{column: frame[column] + 3 * is_forecast for column in columns})
