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
    """Read a time series, cut it into windows, write the dataset and open it.

    ``inputs`` is a path, a URL, a glob, a list of those, or a data frame of pandas, Polars or Arrow. The ``options``
    are the flags of ``seqcut split`` with ``_`` for ``-``, as in ``steps=24, out="farm.seqcut"``. A frame needs
    ``out``. For ``--folds``, call ``seqcut.folds``.
    """
    from seqcut.load.opened import OpenedDataset
    from seqcut.make.split import split

    (built,) = split(inputs, options, one=True)
    return Dataset(OpenedDataset(built.folder, built.manifest))


@keywords.taking(keywords.FoldsKeywords)
def folds(inputs: Any, k: int, **options: Any) -> list[Dataset]:
    """Write ``k`` datasets for cross-validation, as ``out/fold-0`` and so on, and return them in a list.

    ``inputs`` and the ``options`` are those of ``split``, and the input is read once. Folds by time need a ``split`` in
    rows, such as ``"rest,100,100"``.
    """
    from seqcut.load.opened import OpenedDataset
    from seqcut.make.split import split

    if options.get("folds") not in (None, k):
        raise UsageError("k and folds= both give the number of folds", "drop folds=")
    return [Dataset(OpenedDataset(built.folder, built.manifest)) for built in split(inputs, options | {"folds": k})]


@keywords.taking(keywords.InspectKeywords)
def inspect(path: Any, **options: Any) -> dict[str, Any]:
    """Return what ``seqcut inspect --json`` prints, as a dict.

    If ``path`` is a dataset, that is its manifest. If it is a file or a frame, it says how ``split`` would read it with
    these ``options``.
    """
    from seqcut.inspection.describe import inspect

    return inspect(path, options, plot=None, bins=1).report


def open(path: str | PathLike[str]) -> Dataset:
    """Open the dataset at ``path``, which is a local folder, a URL, or the file of an exported recipe."""
    from seqcut.load.exported import open_any

    return Dataset(open_any(path))


@checking_types
def decoder_input(y: Any, label_len: int) -> Any:
    """Return the input for a decoder: a copy of ``y`` in which all rows after the first ``label_len`` are 0.

    ``y`` is a NumPy array or a torch tensor whose last two axes are the rows and the targets.
    """
    shape = tuple(getattr(y, "shape", ()))
    if len(shape) < 2 or not 0 <= label_len <= shape[-2]:
        message = f"y of shape {shape} has no first {label_len} rows to keep"
        raise SeqcutError(message, 'pass a batch\'s y and ds.manifest["options"]["label_len"]')
    result = y.clone() if hasattr(y, "clone") else y.copy()
    result[..., label_len:, :] = 0
    return result


def mix(datasets: Datasets, weights: Sequence[float] | None = None) -> Mix:
    """Return one source of batches for several ``datasets``, or paths, whose arrays have the same shapes.

    Each batch gains the array ``dataset``, which holds the place in the list that each window comes from. A training
    epoch holds one epoch of each dataset, shuffled together. With ``weights=[2, 1]`` the epoch is as long, but draws
    twice as often from the first dataset. Val and test hold all the windows of every dataset.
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
    """Score ``predictions`` over the windows of several ``datasets`` together, such as folds.

    A model's arrays are given as a list, with one array for each dataset. A table may hold the rows of all datasets.
    ``split``, ``to`` and the ``options`` are those of ``Dataset.score``.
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
        """Return the batches of one ``epoch`` of a ``split``, which is "train", "val" or "test".

        The result has a length, and yields dicts of NumPy arrays that you may change.

        - ``rank`` and ``world_size`` give one of several processes its share of the batches.
        - ``start_batch`` skips so many of this rank's batches, to resume an epoch.
        - ``batch_size`` replaces the dataset's own.
        - ``time_major`` puts the axis of time before that of the windows.
        - ``transform(batch, rng)`` is called on each batch, with a seeded generator, and returns the batch to yield.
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
        """Return a torch ``DataLoader`` of a ``split``, which moves to the next epoch after each full pass.

        It finds its rank by itself. Lightning and Accelerate take it as it is, and the Hugging Face Trainer takes its
        ``dataset``.

        - ``keys`` makes each batch a tuple of these arrays, or renames them if it is a dict. By default a batch is a
          dict.
        - ``epoch`` is the first epoch to serve.
        - ``batch_size``, ``time_major`` and ``transform`` are as for ``batches``.
        - ``style`` is "pytorch-forecasting", "gluonts" or "darts". Batches are then as that library's models take them,
          and the loader has ``predict``.
        - ``kwargs`` go to torch, as ``num_workers`` does. Those that set the order are refused.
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
    """What ``seqcut.split`` and ``seqcut.open`` return. Val and test are the same in every epoch."""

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
        """The folder or URL of the dataset."""
        return self._opened.folder.location

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The content of ``manifest.json``, as a dict."""
        return copy.deepcopy(self._opened.manifest.json)

    @property
    def scaler(self) -> FittedScaler:
        """The fitted scaler."""
        from seqcut.load.units import FittedScaler

        return FittedScaler(self._opened)

    @checking_types
    def arrays(self, split: str = "train", epoch: int = 0) -> Arrays:
        """Return the windows of one ``epoch`` of a ``split`` as one large batch, in memory.

        In random mode, an epoch of train is only a sample of all its windows.
        """
        from seqcut.load.batches import WindowList

        return WindowList(self._opened, split, epoch).together()

    @checking_types
    def table(self, split: str = "train", epoch: int | None = None, *, observed: bool | None = None) -> tuple[Any, Any]:
        """Return ``X`` and ``y`` of a ``split`` as pandas tables for trees, with a row for each value to forecast.

        In random mode, train holds every window in the order of time, unless you ask for one ``epoch``. With
        ``observed=True``, rows whose ``y`` is missing or was filled in are left out. That is the default for train.
        """
        from seqcut.load.table import table_of

        return table_of(self._opened, split, epoch, observed)

    @checking_types
    def windows(self, split: str = "train", epoch: int = 0) -> WindowList:
        """Return the windows of one ``epoch`` of a ``split`` as a sequence of dicts, with no batch axis."""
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
        """Return the scaled values ``y`` in original units, as float64.

        - ``columns`` names the columns on the last axis of ``y``. By default they are the targets.
        - ``batch`` is the batch that ``y`` belongs to. It is needed under ``--scale-by window`` and ``--anchor``, and
          is enough in all other cases too.
        - ``series`` may take its place under ``--scale-by series``. It is the batch's array ``series``, or one id.
        - ``time_major`` says that the axis of time comes first. A ``batch`` knows that by itself.
        """
        from seqcut.load.units import inverse

        return inverse(self._opened, y, series, columns, batch, time_major)

    def recut(self, **options: Any) -> Dataset:
        """Return this dataset with other windows, borders or scaling, without reading its input again.

        The ``options`` are the flags of ``seqcut recut``, as in ``steps=48``. Those that you omit keep what you gave
        ``split``. Without ``out``, the new dataset is not written, and shares this one's rows.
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
        """Prepare new rows as this dataset's own were prepared, and return a dataset whose only split is test.

        - ``inputs`` is as for ``split``.
        - ``out`` is the folder to write. Without it, the result lives in memory.
        - ``last=True`` cuts one window for each series, to forecast beyond its end.
        - ``at`` cuts one window for each series, from what was known at that time.
        - ``from_`` keeps only the windows that forecast from that time on.
        - The ``options`` are the further flags of ``seqcut apply``.

        Several threads may call it at once.
        """
        from seqcut.load.opened import OpenedDataset
        from seqcut.make.apply import apply

        built = apply(self._opened, inputs, last, from_, at, options | {"out": out}, in_memory=True)
        return Dataset(OpenedDataset(built.folder, built.manifest))

    @checking_types
    def export(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the recipe to ``path``, as one JSON file that holds no rows.

        ``seqcut.open`` of that file gives an object that can ``apply`` and ``inverse``. An existing file is replaced
        only if it is this dataset's recipe, or with ``force=True``.
        """
        from seqcut.make.export import export

        export(self._opened, fspath(path), force)

    def to_frame(self, predictions: Any, split: str = "test", **options: Unpack[InverseKeywords]) -> Any:
        """Return one model's ``predictions`` for a ``split`` as a pandas DataFrame, with times and in original units.

        It is the table that ``seqcut inverse`` prints, and the ``options`` are that command's flags. The predictions
        are given as to ``score``, or as the name of a baseline.
        """
        from seqcut.scoring.inverse import inverse

        return inverse(self._opened, predictions, _asked("to_frame", InverseKeywords, split, options)).frame()

    def rows(self, split: str | Sequence[str] | None = None, *, as_of: Any = None) -> Any:
        """Return the cleaned rows in original units, as a pandas DataFrame.

        ``split`` names one or several splits, and by default all. If the dataset has revised or late values, train
        comes as it was known at its end, and other rows need ``as_of``: a time, or "latest".
        """
        from seqcut.scoring.rows import rows_of

        return rows_of(self._opened, split, as_of).frame()

    def cutoffs(self, split: str = "test") -> Any:
        """Return a pandas DataFrame with the ``cutoff`` of each window of a ``split``, and any ``series``.

        The cutoff is the time of the window's last input row.
        """
        from seqcut.scoring.rows import cutoffs_of

        return cutoffs_of(self._opened, split).frame()

    def score(
        self, predictions: Any = None, split: str = "test", *, to: str | None = None, **options: Unpack[ScoreKeywords]
    ) -> Any:
        """Score ``predictions`` for a ``split`` beside the baselines, and return what ``seqcut score --json`` prints.

        - ``predictions`` is an array, a data frame or a path, a list of paths or frames, or a dict of any of them by
          name.
        - ``to`` asks for a table in place of the dict: "markdown", "latex" or "csv" as text, or "frame".
        - The ``options`` are the flags of ``seqcut score``. A score beyond ``fail_above`` or ``fail_below`` raises
          ``SeqcutError``.
        """
        return score(self, predictions, split, to=to, **options)

    def calibrate(
        self, predictions: Any, levels: Sequence[float] | float = (80, 95), **options: Unpack[ReadingKeywords]
    ) -> dict[str, Any]:
        """Make prediction intervals from one model's ``predictions`` for val, and return them for ``bands=``.

        ``levels`` are the percentages of the actual values that the intervals should hold. It is ``--level`` of
        ``seqcut calibrate``, and the ``options`` are its flags for reading predictions. The result is a dict, which
        ``json.dump`` can save as that command does.
        """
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
        """Write one HTML page to ``path``, about the dataset and about any ``predictions`` for a ``split``.

        The predictions are given as to ``score``, and the ``options`` are the flags of ``seqcut report``. ``series``
        names those that must be drawn even if there are too many to draw all. An existing file is replaced only if it
        is a report of this dataset, or with ``force=True``.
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
        """Return a picture of one ``column`` of one ``series``, with its splits, gaps and windows."""
        from seqcut.charts.dataset import picture_of
        from seqcut.store.output_file import fingerprint

        return picture_of(self._opened, series, column, fingerprint([self._opened.manifest]))

    def contexts(self, split: str = "test") -> tuple[Any, Any]:
        """Return two long tables, ``past`` and ``future``, in which each window of a ``split`` is a series of its own.

        They are for pretrained and statistical models, and hold only what was known when the window was forecast.
        """
        from seqcut.scoring.contexts import contexts

        return contexts(self._opened, split)

    @checking_types
    def verify(self, deep: bool = False) -> dict[str, Any]:
        """Check the dataset's files against their hashes, and return what ``seqcut verify --json`` prints.

        ``deep=True`` also cuts the shards again, and proves that no row is forecast in two splits. Damage raises no
        error, but makes ``ok`` false.
        """
        from seqcut.inspection.verify import verify, verify_at

        is_recipe = not self._opened.manifest.splits
        return (verify_at(self.path, deep) if is_recipe else verify(self._opened.folder, deep)).to_json()

    def check(self, ignore: Sequence[str] | str = ()) -> dict[str, Any]:
        """Look for leaks and other faults in the values, and return what ``seqcut check --json`` prints.

        ``ignore`` names the kinds of finding to leave out.
        """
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
        """Return a ``keras.utils.PyDataset`` of a ``split``, which moves to the next epoch as ``fit`` does.

        - ``inputs`` and ``target`` name the arrays to yield: one, several as a tuple, or a dict that renames them.
        - ``epoch`` is the first epoch to serve.
        - ``batch_size`` replaces the dataset's own.
        """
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
        """Return a ``tf.data.Dataset`` of a ``split``, which yields the next epoch each time that it is iterated.

        ``inputs``, ``target``, ``epoch`` and ``batch_size`` are as for ``keras``.
        """
        import_extra("tensorflow", "tensorflow")
        from seqcut.load.tensorflow import tensorflow_batches

        return tensorflow_batches(self._opened, split, inputs, target, epoch, batch_size)
