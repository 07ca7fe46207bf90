"""``score``: errors in original units."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import PurePath
from typing import Any

import numpy as np

from seqcut.core.arrays import Array, blocks, owner
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.record import record
from seqcut.core.report import notice, progress
from seqcut.core.scaler import Units
from seqcut.core.wording import counted, quote
from seqcut.jobs.score import measures, predictions, simple
from seqcut.jobs.score.forecasts import Forecasts
from seqcut.jobs.score.measures import Sums, Truth
from seqcut.load.opened import OpenedDataset

Report = dict[str, dict[str, Any]]
_SIMPLE = ("repeat", "seasonal", "linear", "majority", "mean")
_DRAWN_WINDOWS = 3


@record
class ScoreOptions:
    """The flags of ``score``."""

    split: str = "test"
    season: int | None = None
    time_major: bool | None = None
    unscaled: bool = False
    by: str | None = None
    quantiles: str | Sequence[float] | None = None
    plot: str | None = None


@record
class Scored:
    """``report`` is the JSON. With several targets, ``columns`` is what ``--by column`` would add to it."""

    report: Report
    columns: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def score(opened: OpenedDataset, given: Any, asked: ScoreOptions) -> Scored:
    """``given`` is an array or a path, a list of paths, a dict of either by name, or None."""
    if asked.by not in (None, "step", "series", "column"):
        raise UsageError(f"--by cannot be {quote(asked.by)}", "give --by step, series or column")
    if asked.by == "series" and not opened.manifest.ids:
        raise UsageError("--by series needs series, and this dataset has one", "drop --by")
    scored, levels, named = (
        simple.scored_split(opened, asked.split, "score"),
        predictions.levels_of(asked.quantiles),
        _named(given),
    )
    loaded = {name: predictions.load(scored, item, asked.time_major, levels) for name, item in named.items()}
    if opened.options.predict:
        return _of_forecasts(scored, loaded, levels, asked)
    integers = opened.manifest.facts.integer_label
    if asked.plot or asked.by == "step" or (integers and asked.by == "column"):
        flag = "--plot" if asked.plot else f"--by {asked.by}"
        raise UsageError(f"{flag} is for forecasts, and this dataset has labels", f"drop {flag}")
    guesses = {
        n: np.broadcast_to(g, (scored.count(), *g.shape)) for n, g in simple.label_guesses(opened, "score").items()
    }
    if not guesses and not loaded:
        raise SeqcutError(f"{opened.folder.name} has no train split to guess labels from", "name a file of predictions")
    for name, array in loaded.items() if integers else ():
        predictions.check_classes(scored, array, named[name])
        if (array % 1).any():
            message = f"{predictions.name_of(named[name])} holds fractions, and the labels are classes"
            raise SeqcutError(
                message, "give class numbers or a score for each class; for a quantity, split with --label-type number"
            )
    return (_of_classes if integers else _of_numbers)(scored, guesses | loaded, asked.by)


def _named(given: Any) -> dict[str, Any]:
    if given is None or isinstance(given, Mapping):
        if taken := set(given or ()).intersection(_SIMPLE):
            raise UsageError(f"{quote(min(taken))} is the name of a simple forecast", "give the predictions another")
        return dict(given or {})
    paths = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(paths, list | tuple) or not all(isinstance(path, str | os.PathLike) for path in paths):
        return {"predictions": given}
    stems = Counter([*_SIMPLE, *(PurePath(path).stem for path in paths)])
    return {PurePath(path).stem if stems[PurePath(path).stem] == 1 else os.fspath(path): path for path in paths}


def _original(scaled: Array, units: Units, stored: Any = None) -> Array:
    """``(windows, T, H)`` from ``(windows, H, T)``. A 0 that was rounded to ``stored`` is 0 again, as sMAPE needs."""
    zero = units.forth(np.zeros(len(units.logged))).astype(stored or scaled.dtype)
    return np.ascontiguousarray(np.where(scaled == zero, 0, units.back(scaled)).swapaxes(1, 2))


def _changes(scored: Forecasts, season: int) -> tuple[Array, Array]:
    """For each series and target, 1 over the mean absolute and mean squared change in its rows before the split."""
    index, rows, width = scored.index, scored.rows, len(scored.columns)
    firsts, stops = np.ascontiguousarray(index.series.first_row), scored.opened.split_rows(scored.split)[0]
    sums = np.zeros((3, len(firsts), width))
    for part in blocks(int(stops.max()), width):
        around = slice(max(part.start - season, 0), part.stop)
        series = owner(firsts, np.arange(around.start, around.stop))
        values = scored.units.of(series).back(rows[scored.stored][around])
        if scored.options.masked:
            values[~rows[f"{scored.stored}_mask"][around]] = np.nan
        later, own = np.arange(around.start + season, around.stop), series[season:]
        change = np.abs(values[season:] - values[:-season]).T.copy()
        change[:, (own != series[:-season]) | (later >= stops[own])] = np.nan
        if len(own):
            edges, known = np.flatnonzero(np.diff(own, prepend=-1)), ~np.isnan(change)
            change[~known] = 0
            for total, terms in zip(sums, (known, change, change**2), strict=True):
                total[own[edges]] += np.add.reduceat(terms, edges, axis=1, dtype=np.float64).T
    count, absolute, squared = sums
    per_absolute, per_squared = (np.divide(count, s, out=np.zeros_like(s), where=s > 0) for s in (absolute, squared))
    return per_absolute, per_squared


def _of_forecasts(
    scored: Forecasts, loaded: dict[str, Array], levels: predictions.Levels, asked: ScoreOptions
) -> Scored:
    opened, season = scored.opened, simple.season_of(scored.opened, asked.season)
    models, (per_absolute, per_squared) = simple.forecasters(opened, season, "score"), _changes(scored, season)
    sizes = _sizes(scored, asked.by, "step" if asked.plot else None)
    sums, seen = {name: Sums(sizes, levels) for name in (*models, *loaded)}, np.zeros(len(per_absolute), bool)
    count, drawn = scored.count(), []
    wanted = np.unique((np.arange(_DRAWN_WINDOWS) * 2 + 1) * count // (2 * _DRAWN_WINDOWS)) if asked.plot else ()
    for part in scored.parts():
        progress("scoring", part.place.stop, count)
        targets, seen[part.series] = scored.targets(part), True
        observed, units, inputs = targets.scored.swapaxes(1, 2), targets.units, targets.inputs
        actual = np.where(observed, _original(targets.outputs, units), 0)
        truth = Truth(
            actual, observed, part.series, per_absolute[part.series, :, None], per_squared[part.series, :, None]
        )
        with np.errstate(over="ignore", invalid="ignore"):
            guesses = {
                n: _original(model(inputs).swapaxes(1, 2), units, targets.values.dtype) for n, model in models.items()
            }
            guesses |= {name: _given(array[part.place], units, asked.unscaled) for name, array in loaded.items()}
            for name, guess in guesses.items():
                point = guess if guess.ndim == 3 else guess[..., levels.index(0.5)] if 0.5 in levels else None
                sums[name].add(truth, point, guess if guess.ndim == 4 else None)
        for at in (at - part.place.start for at in wanted if part.place.start <= at < part.place.stop):
            values = np.where(targets.observed, units.back(targets.values), np.nan)[at, :, 0]
            drawn.append((part.rows[at], part.series[at], values, {name: g[at, 0] for name, g in guesses.items()}))

    keys = [*measures.POINT, *(measures.QUANTILE if levels else ())]
    result = _report(scored, sums, keys, asked.by)
    if unscalable := int((seen & (per_absolute == 0).any(axis=1)).sum()):
        notice(
            f"mase and rmsse leave out {counted(unscalable, 'series')} with no change over {season:,} rows "
            f"before {scored.split}"
        )
        for scores in result.report.values():
            scores["series_left_out"] = unscalable
    if asked.plot:
        from seqcut.jobs.score.plot import draw

        by_step = {name: [s["mae"] for s in found.scores(["mae"], "step")] for name, found in sums.items()}
        draw(scored, drawn, by_step, levels, asked.plot)
    return result


def _given(array: Array, units: Units, unscaled: bool) -> Array:
    """``(windows, T, H)`` or ``(windows, T, H, Q)``, in original units."""
    if unscaled:
        return array.swapaxes(1, 2).astype(np.float64)
    array = array if array.dtype.kind == "f" else array.astype(np.float64)
    if array.ndim == 3:
        return _original(array, units)
    return np.stack([_original(array[..., level], units) for level in range(array.shape[3])], axis=3)


def _sizes(scored: Forecasts, *wanted: str | None) -> dict[str, int]:
    sizes = {"column": len(scored.columns), "step": scored.options.predict, "series": len(scored.opened.manifest.ids)}
    return {by: size for by, size in sizes.items() if by in ("column", *wanted)}


def _report(scored: Forecasts, sums: dict[str, Sums], keys: list[str], by: str | None) -> Scored:
    def grouped(found: Sums, by: str) -> list[dict[str, Any]]:
        names: Any = {"column": scored.columns, "series": scored.names}.get(by, range(1, scored.options.predict + 1))
        rows = zip(names, found.scores(keys, by), found.cells(by), strict=True)
        return [{by: name} | scores for name, scores, cells in rows if cells or by != "series"]

    report: Report = {}
    for name, found in sums.items():
        if not found.cells("column").any():
            raise SeqcutError("no forecast cell of this split was observed", "choose another --split")
        if not found.finite:
            hint = "predictions are expected scaled, as y is; add --unscaled if they are in original units"
            raise SeqcutError(f"the errors of {name} are too large to add up", hint)
        report[name] = {**found.scores(keys)[0], **({"by": grouped(found, by)} if by else {})}
    several = len(scored.columns) > 1 and not by
    return Scored(report, {name: grouped(found, "column") for name, found in sums.items() if several})


def _of_numbers(scored: Forecasts, guesses: dict[str, Array], by: str | None) -> Scored:
    sums = {name: Sums(_sizes(scored, by), ()) for name in guesses}
    for part in scored.parts():
        actual = np.asarray(part.labels, np.float64)[..., None]
        truth = Truth(actual, np.ones(actual.shape, bool), part.series, actual * 0, actual * 0)
        for name, guess in guesses.items():
            with np.errstate(over="ignore", invalid="ignore"):
                sums[name].add(truth, guess[part.place, :, None].astype(np.float64))
    return _report(scored, sums, list(measures.POINT), by)


def _of_classes(scored: Forecasts, guesses: dict[str, Array], by: str | None) -> Scored:
    classes, report = scored.opened.manifest.facts.classes, {}
    for name, guess in guesses.items():
        pairs: defaultdict[int, Counter[tuple[int, int]]] = defaultdict(Counter)
        for part in scored.parts():
            cases = np.stack(
                [part.series * bool(by), np.asarray(part.labels), guess[part.place].astype(np.int64)], axis=1
            )
            for (series, actual, said), count in zip(
                *(a.tolist() for a in np.unique(cases, axis=0, return_counts=True)), strict=True
            ):
                pairs[series][actual, said] += count
        report[name] = measures.of_classes(sum(pairs.values(), Counter[tuple[int, int]]()), classes)
        if by:
            report[name]["by"] = [{by: scored.names[s]} | measures.of_classes(pairs[s], classes) for s in sorted(pairs)]
    return Scored(report)
