"""``score --plot``: a few forecasts over the actual values, and the error by step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.step import time_text
from seqcut.jobs.pictures import saved_figure
from seqcut.jobs.score.forecasts import Forecasts

Window = tuple[int, int, Array, dict[str, Array]]  # first row, series, the first target (S + H,), and its forecasts
_SIMPLE = {"repeat": "#b0b0b0", "seasonal": "#e39a2d", "linear": "#519e3e"}
_MODELS = ("#d1495b", "#3b75af", "#8d69b8", "#84584e", "#17becf")


def draw(
    scored: Forecasts, windows: list[Window], by_step: dict[str, list[Any]], levels: Sequence[float], path: str
) -> None:
    """Save the picture."""
    steps, ahead = scored.options.steps, np.arange(1, scored.options.predict + 1)
    own = [name for name in by_step if name not in _SIMPLE]
    styles = {name: {"c": _SIMPLE[name], "lw": 1.2, "ls": "--", "zorder": 3} for name in by_step if name in _SIMPLE}
    styles |= {name: {"c": _MODELS[place % len(_MODELS)], "lw": 1.8} for place, name in enumerate(own)}
    marker = "o" if len(ahead) == 1 else ""
    with saved_figure(path) as figure:
        keys = "abc"[: len(windows)]
        axes = figure.subplot_mosaic([list(keys), ["e"] * len(keys)])
        for key, (row, series, values, guesses) in zip(keys, windows, strict=True):
            shown = slice(max(steps - 3 * max(len(ahead), 8), 0), None)
            (actual,) = axes[key].plot(
                (np.arange(len(values)) - steps + 1)[shown], values[shown], ".-", c="black", ms=3, lw=1
            )
            axes[key].axvline(0.5, c="#d9d9d9", zorder=0)
            for name, guess in guesses.items():
                if guess.ndim == 2:
                    axes[key].fill_between(ahead, guess[:, 0], guess[:, -1], color=styles[name]["c"], alpha=0.2, lw=0)
                    guess = guess[:, levels.index(0.5)] if 0.5 in levels else np.array(np.nan)
                axes[key].plot(ahead, np.broadcast_to(guess, ahead.shape), marker=marker, **styles[name])
            cutoff = slice(scored.options.window.last_input(row), scored.options.window.moment(row))
            time = time_text(scored.rows["time"][cutoff], scored.rows.offsets(cutoff), scored.opened.step)[0]
            axes[key].set_title(
                f"{scored.names[series][:24]}, after {time}" if scored.names else f"after {time}", loc="left"
            )
            axes[key].set_xlabel("rows ahead")
        axes["a"].set_ylabel(scored.columns[0])
        lines = [
            axes["e"].plot(ahead, np.array(maes, float), marker=marker, **styles[n])[0] for n, maes in by_step.items()
        ]
        axes["e"].set(xlabel="rows ahead", ylim=(0, None))
        axes["e"].set_title(f"mean absolute error on {scored.split}", loc="left")
        axes["e"].xaxis.get_major_locator().set_params(integer=True)
        figure.legend([actual, *lines], ["actual", *by_step], loc="outside upper center", ncols=8, frameon=False)
