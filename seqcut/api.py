"""The public API. Everything heavy is imported when it is first used."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from seqcut import keywords
from seqcut.keywords import InverseKeywords, ReadingKeywords, ReportKeywords, ScoreKeywords
from seqcut.messages.errors import SeqcutError, UsageError, import_extra
from seqcut.options.arguments import checking_types, refuse_others

if TYPE_CHECKING:
    from seqcut.arrays import Array, Arrays
    from seqcut.charts.picture import Picture
    from seqcut.load.batches import Batches, Transform, WindowList
    from seqcut.load.opened import OpenedDataset, Servable
    from seqcut.load.units import FittedScaler
    from seqcut.scoring.request import ScoreOptions

    Datasets: TypeAlias = "Sequence[Dataset | str | PathLike[str]] | Dataset | str | PathLike[str]"


@keywords.taking(keywords.SplitKeywords)
def split(inputs: Any, **options: Any) -> Dataset:
    """Cut a path, a list of paths or a DataFrame into a dataset, and open it.

    The keywords are the flags of ``seqcut split`` with ``_`` for ``-``, such as ``steps=24, out="farm.seqcut"``.
    """
    from seqcut.load.opened import OpenedDataset
    from seqcut.make.split import split

    (built,) = split(inputs, options, one=True)
    return Dataset(OpenedDataset(built.folder, built.manifest))


@keywords.taking(keywords.FoldsKeywords)
def folds(inputs: Any, k: int, **options: Any) -> list[Dataset]:
    """Return the datasets ``out/fold-0`` and on, as ``split`` with ``--folds k`` writes them from one read."""
    from seqcut.load.opened import OpenedDataset
    from seqcut.make.split import split

    if options.get("folds") not in (None, k):
        raise UsageError("k and folds= both give the number of folds", "drop folds=")
    return [Dataset(OpenedDataset(built.folder, built.manifest)) for built in split(inputs, options | {"folds": k})]


@keywords.taking(keywords.InspectKeywords)
def inspect(path: Any, **options: Any) -> dict[str, Any]:
    """Return what ``seqcut inspect --json`` prints: a dataset's manifest, or how a file or a frame would be read."""
    from seqcut.inspection.describe import inspect

    return inspect(path, options, plot=None, bins=1).report


def open(path: str | PathLike[str]) -> Dataset:
    """Open the dataset in a local folder or at an fsspec URL, or the file of an exported recipe."""
    from seqcut.load.exported import open_any

    return Dataset(open_any(path))


@checking_types
def decoder_input(y: Any, label_len: int) -> Any:
    """Return a copy of ``y`` (..., L + H, T) with zeros after its first ``label_len`` rows. It takes NumPy or torch."""
    shape = tuple(getattr(y, "shape", ()))
    if len(shape) < 2 or not 0 <= label_len <= shape[-2]:
        message = f"y of shape {shape} has no first {label_len} rows to keep"
        raise SeqcutError(message, 'pass a batch\'s y and ds.manifest["options"]["label_len"]')
    result = y.clone() if hasattr(y, "clone") else y.copy()
    result[..., label_len:, :] = 0
    return result


def mix(datasets: Datasets, weights: Sequence[float] | None = None) -> Mix:
    """Return one source of batches for several datasets whose arrays have the same shapes.

    Each batch gains ``dataset``, every window's place in the list. A training epoch holds each dataset's epoch once,
    shuffled together; with ``weights`` it is as long, and the shares follow them. Val and test are whole.
    """
    from seqcut.load.mixture import Mixture

    return Mix(Mixture(_all_opened(datasets), weights))


def score(
    datasets: Datasets,
    predictions: Any = None,
    split: str = "test",
    *,
    to: str | None = None,
    **options: Unpack[ScoreKeywords],
) -> Any:
    """Return what ``Dataset.score`` does, pooled over the windows of several datasets, such as folds.

    The rows of a table find their fold by their keys. A model's arrays come as a list with one for each dataset.
    """
    from seqcut.charts.scores import score_and_plot
    from seqcut.scoring import gate
    from seqcut.scoring.tables import writer

    write = writer(to) if to else None
    asked = _asked("score", ScoreKeywords, split, options)
    limits = gate.limits_of(asked)
    found = score_and_plot(_all_opened(datasets), predictions, asked)
    if found is None:
        return {}
    gate.fail_on(gate.breaches(found, limits))
    return write(found) if write else found.report


def _asked(call: str, declared: type, split: str, options: Mapping[str, Any], *named: str) -> ScoreOptions:
    """Return the options of a call that takes predictions.

    It takes only the keywords that are ``declared`` for it, and those that are ``named`` in its signature.
    """
    from seqcut.scoring.request import ScoreOptions

    refuse_others(call, options, [*named, *declared.__annotations__])
    return ScoreOptions(split, **options)


def _all_opened(given: Datasets) -> list[OpenedDataset]:
    """Return a dataset that is open already, or the one at a path, or all the folds there, or all in a list."""
    from seqcut.load.folds import open_all

    if isinstance(given, Dataset):
        return [given._opened]
    if isinstance(given, str | PathLike):
        return open_all(fspath(given))
    return [opened for each in given for opened in _all_opened(each)]


class _Served:
    """What a dataset and a mix have in common."""

    _opened: Servable

    @checking_types
    def batches(
        self,
        split: str = "train",
        epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        start_batch: int = 0,
        batch_size: int | None = None,
        time_major: bool = False,
        *,
        transform: Transform | None = None,
    ) -> Batches:
        """Return a sized iterable of dicts of arrays, such as ``x`` (batch, steps, features).

        They are safe to modify. ``transform(batch, rng)`` may change each, with a generator that is the batch's own.
        """
        from seqcut.load.batches import Batches

        return Batches(
            self._opened, split, epoch, rank, world_size, start_batch, batch_size, time_major, transform=transform
        )

    @checking_types
    def dataloader(
        self,
        split: str = "train",
        keys: Sequence[str] | Mapping[str, str] | str | None = None,
        *,
        epoch: int = 0,
        batch_size: int | None = None,
        time_major: bool = False,
        transform: Transform | None = None,
        style: str | None = None,
        **kwargs: Any,
    ) -> Any:
        """Return a torch ``DataLoader`` of dicts, or tuples of ``keys``, that moves to the next epoch after each full
        pass.

        It finds its rank when it is iterated, and has ``set_epoch``, ``state_dict`` and ``load_state_dict``. Lightning
        and Accelerate take it as it is, and the Hugging Face Trainer takes its ``dataset``. ``kwargs`` are torch's.

        With the ``style`` "pytorch-forecasting", "gluonts" or "darts", batches are as that library's models take them,
        and the loader's ``predict(model)`` returns forecasts for ``score``, ``report`` and ``to_frame``.
        """
        import_extra("torch", "torch")
        from seqcut.load.torch.dataloader import FIXED_KEYWORDS, Loader
        from seqcut.load.torch.windows import EpochWindows

        if fixed := [name for name in FIXED_KEYWORDS if kwargs.get(name)]:
            hint = (
                "drop it: --shuffle and --drop-last set the order when the dataset is made, and ranks need no sampler"
            )
            raise UsageError(f"ds.dataloader takes no {fixed[0]}", hint)
        if style is None:
            return Loader(EpochWindows(self._opened, split, keys, epoch, batch_size, time_major, transform), **kwargs)
        shaping = {"keys": keys, "time_major": time_major, "collate_fn": kwargs.get("collate_fn")}
        if given := [name for name, value in shaping.items() if value]:
            raise UsageError(f"a style decides what a batch holds, so it takes no {given[0]}=", f"drop {given[0]}=")
        return self._style(style).loader(split, epoch, batch_size, transform, kwargs)

    def pytorch_forecasting(self) -> Any:
        """Return a ``TimeSeriesDataSet`` of the columns, lengths and vocabularies, for a model's ``from_dataset``."""
        return self._style("pytorch-forecasting").description()

    def gluonts(self, estimator: Any, **keywords: Any) -> Any:
        """Return the Lightning module of a GluonTS ``estimator`` class, sized for the batches of ``style="gluonts"``.

        The ``keywords`` go to the estimator, as in ``ds.gluonts(PatchTSTEstimator, patch_len=8)``.
        """
        return self._style("gluonts").module(estimator, keywords)

    def darts(self, model: Any) -> Any:
        """Return the Lightning module of a Darts ``model``, built for the batches of ``style="darts"``."""
        return self._style("darts").module(model)

    def _style(self, name: str) -> Any:
        from seqcut.load.styles.choice import style_of

        return style_of(name, self._opened)


class Mix(_Served):
    """What ``seqcut.mix`` returns. Its seed and its default batch size are those of the first dataset."""

    def __init__(self, mixture: Servable) -> None:
        self._opened = mixture


class Dataset(_Served):
    """What ``seqcut.split`` and ``seqcut.open`` return. Val and test have one epoch, whatever ``epoch`` is."""

    _opened: OpenedDataset

    def __init__(self, opened: OpenedDataset) -> None:
        self._opened = opened

    def __repr__(self) -> str:
        splits = self._opened.manifest.splits
        counts = ", ".join(f"{name} {about.epochs[0].windows:,}" for name, about in splits.items())
        return f"<seqcut.Dataset {self._opened.folder.name}: {f'{counts} windows' if splits else 'a recipe'}>"

    def _repr_html_(self) -> str:
        from seqcut.report.page import summary

        return summary(self._opened)

    @property
    def path(self) -> str:
        return self._opened.folder.location

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return copy.deepcopy(self._opened.manifest.json)

    @property
    def scaler(self) -> FittedScaler:
        from seqcut.load.units import FittedScaler

        return FittedScaler(self._opened)

    @checking_types
    def arrays(self, split: str = "train", epoch: int = 0) -> Arrays:
        """Return the whole split as one batch, in memory."""
        from seqcut.load.batches import WindowList

        return WindowList(self._opened, split, epoch).together()

    @checking_types
    def table(self, split: str = "train", epoch: int | None = None, *, observed: bool | None = None) -> tuple[Any, Any]:
        """Return ``X`` and ``y`` as pandas tables for trees, with a row for each window and forecast step.

        In random mode, train holds every window in the order of time, unless one ``epoch`` is asked for.
        ``observed`` leaves out the rows whose ``y`` was not observed, and is the default for train.
        """
        from seqcut.load.table import table_of

        return table_of(self._opened, split, epoch, observed)

    @checking_types
    def windows(self, split: str = "train", epoch: int = 0) -> WindowList:
        """Return the epoch's windows as a sequence, whose items have no batch axis."""
        from seqcut.load.batches import WindowList

        return WindowList(self._opened, split, epoch)

    @checking_types
    def inverse(
        self,
        y: Any,
        series: Any = None,
        columns: Sequence[str] | str | None = None,
        batch: Mapping[str, Any] | None = None,
        *,
        time_major: bool | None = None,
    ) -> Array:
        """Return ``y`` (..., columns) in original units, as float64. ``columns`` defaults to the targets.

        A dataset scaled by series needs ``series``: the batch's array of that name, or one id. One that is scaled by
        window needs the ``batch`` itself, which serves for ``series`` too. A batch knows whether its time axis comes
        first; with ``series`` alone, say so with ``time_major``.
        """
        from seqcut.load.units import inverse

        return inverse(self._opened, y, series, columns, batch, time_major)

    def recut(self, **options: Any) -> Dataset:
        """Return this dataset with other windows, such as ``steps=48``. The keywords are the flags of ``seqcut recut``.

        Without an ``out``, the new dataset lives in memory and shares this one's rows.
        """
        from seqcut.make.recut import recut

        return Dataset(recut(self._opened, options))

    @checking_types
    def apply(
        self,
        inputs: Any,
        out: str | PathLike[str] | None = None,
        last: bool = False,
        *,
        from_: Any = None,
        at: Any = None,
        **options: Any,
    ) -> Dataset:
        """New data through this dataset's recipe, as one test split. With no ``out`` it lives in memory.

        ``options`` are the further flags of ``seqcut apply``. Several threads may call it at once.
        """
        from seqcut.load.opened import OpenedDataset
        from seqcut.make.apply import apply

        built = apply(self._opened, inputs, last, from_, at, options | {"out": out}, in_memory=True)
        return Dataset(OpenedDataset(built.folder, built.manifest))

    @checking_types
    def export(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the recipe as one JSON file. ``seqcut.open`` of that file can apply and invert, and holds no rows."""
        from seqcut.make.export import export

        export(self._opened, fspath(path), force)

    def to_frame(self, predictions: Any, split: str = "test", **options: Unpack[InverseKeywords]) -> Any:
        """Return what ``seqcut inverse`` prints, as a pandas DataFrame.

        ``predictions`` is one model's, as for ``score``, or the name of a baseline.
        """
        from seqcut.scoring.inverse import inverse

        return inverse(self._opened, predictions, _asked("to_frame", InverseKeywords, split, options)).frame()

    def rows(self, split: str | Sequence[str] | None = None, *, as_of: Any = None) -> Any:
        """Return the cleaned rows in original units, as a pandas DataFrame with ``series``, ``time`` and ``split``.

        Where values are revised or late, train comes as it was known at its end. Other rows need ``as_of``: a time, or
        "latest".
        """
        from seqcut.scoring.rows import rows_of

        return rows_of(self._opened, split, as_of).frame()

    def cutoffs(self, split: str = "test") -> Any:
        """Return a pandas DataFrame with each window's ``series`` and ``cutoff``, the time of its last input."""
        from seqcut.scoring.rows import cutoffs_of

        return cutoffs_of(self._opened, split).frame()

    def score(
        self, predictions: Any = None, split: str = "test", *, to: str | None = None, **options: Unpack[ScoreKeywords]
    ) -> Any:
        """Return what ``seqcut score --json`` prints or, with ``to``, the table as text or as a ``"frame"``.

        ``predictions`` is an array, a data frame or a path; a list of paths or frames; or a dict of any by name. With
        ``actuals`` they are logs of past forecasts. A broken ``fail_above`` or ``fail_below`` raises ``SeqcutError``.
        """
        return score(self, predictions, split, to=to, **options)

    def calibrate(
        self, predictions: Any, levels: Sequence[float] | float = (80, 95), **options: Unpack[ReadingKeywords]
    ) -> dict[str, Any]:
        """Return conformal intervals for ``bands=``, from a forecaster's ``predictions`` for val."""
        from seqcut.scoring.calibrate import calibrate

        return calibrate(
            self._opened, predictions, levels, _asked("calibrate", ReadingKeywords, "val", options, "levels")
        )

    @checking_types
    def report(
        self,
        path: str | PathLike[str],
        predictions: Any = None,
        split: str = "test",
        *,
        series: str | Sequence[str] | None = None,
        force: bool = False,
        **options: Unpack[ReportKeywords],
    ) -> None:
        """Write one HTML page about the windows, and about any ``predictions``, which are given as to ``score``.

        ``series`` names some that are drawn however many there are. The page replaces a report of this dataset, and any
        other file only with ``force=True``.
        """
        from seqcut.report.page import write_report

        asked = _asked("report", ReportKeywords, split, options)
        write_report(
            [self._opened],
            predictions,
            asked,
            [series] if isinstance(series, str) else series or (),
            fspath(path),
            force,
        )

    def plot(self, series: str | None = None, column: str | None = None) -> Picture:
        """Return a picture of one column of one series, with its splits, gaps and windows.

        A notebook shows it, and its ``save(path)`` writes a PNG, SVG or PDF file.
        """
        from seqcut.charts.dataset import picture_of
        from seqcut.store.output_file import fingerprint

        return picture_of(self._opened, series, column, fingerprint([self._opened.manifest]))

    def contexts(self, split: str = "test") -> tuple[Any, Any]:
        """Return ``past`` and ``future``: each window as a series of a long table, as it was known at its moment."""
        from seqcut.scoring.contexts import contexts

        return contexts(self._opened, split)

    @checking_types
    def verify(self, deep: bool = False) -> dict[str, Any]:
        """Return what ``seqcut verify --json`` prints. A damaged dataset raises nothing: ``ok`` is false."""
        from seqcut.inspection.verify import verify, verify_at

        is_recipe = not self._opened.manifest.splits
        return (verify_at(self.path, deep) if is_recipe else verify(self._opened.folder, deep)).to_json()

    def check(self, ignore: Sequence[str] | str = ()) -> dict[str, Any]:
        """Return what ``seqcut check --json`` prints."""
        from seqcut.inspection.check.run import check

        found = check(self._opened, [ignore] if isinstance(ignore, str) else ignore)
        return {"findings": [finding._asdict() for finding in found]}

    @checking_types
    def keras(
        self,
        split: str = "train",
        inputs: Sequence[str] | Mapping[str, str] | str = "x",
        target: Sequence[str] | Mapping[str, str] | str | None = "y",
        *,
        epoch: int = 0,
        batch_size: int | None = None,
    ) -> Any:
        """Return a ``keras.utils.PyDataset`` that moves on to the next epoch as ``fit`` does."""
        import_extra("keras", "keras")
        from seqcut.load.keras import KerasBatches

        return KerasBatches(self._opened, split, inputs, target, epoch, batch_size)

    @checking_types
    def tensorflow(
        self,
        split: str = "train",
        inputs: Sequence[str] | Mapping[str, str] | str = "x",
        target: Sequence[str] | Mapping[str, str] | str | None = "y",
        *,
        epoch: int = 0,
        batch_size: int | None = None,
    ) -> Any:
        """Return a ``tf.data.Dataset`` that yields the next epoch on each iteration."""
        import_extra("tensorflow", "tensorflow")
        from seqcut.load.tensorflow import tensorflow_batches

        return tensorflow_batches(self._opened, split, inputs, target, epoch, batch_size)
