"""``--fail-above`` and ``--fail-below``: limits that the scores of the given models have to keep."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.wording import flag_name, listing, quote, suggestion
from seqcut.scoring.given import is_baseline
from seqcut.scoring.request import ScoreOptions, finite_number, names_in
from seqcut.scoring.score import Scored
from seqcut.scoring.tables import figure

_USUAL_HINT = "--by cutoff shows since when a model errs"
_ROUNDING = 1e-6  # A baseline's forecasts that went through a file differ from it by less than this share.


class Limit(NamedTuple):
    """One value of the two flags."""

    side: str  # "above" or "below": where a score fails
    metric: str
    bound: str  # a number, or the name of a model

    @property
    def flag(self) -> str:
        return flag_name(f"fail_{self.side}")


class Breach(NamedTuple):
    """A limit that one model does not keep."""

    sentence: str
    hint: str = _USUAL_HINT


def limits_of(asked: ScoreOptions) -> list[Limit]:
    """Return the limits that are asked for, and refuse one that is not written as METRIC=LIMIT."""
    limits = []
    for side, given in (("above", asked.fail_above), ("below", asked.fail_below)):
        if given is None:
            continue
        texts = (
            [f"{metric}={bound}" for metric, bound in given.items()] if isinstance(given, Mapping) else names_in(given)
        )
        for text in texts or [""]:
            metric, _, bound = map(str.strip, text.partition("="))
            limits.append(limit := Limit(side, metric.lower(), bound))
            if not (metric and bound):
                raise UsageError(
                    f"{limit.flag} cannot be {quote(text)}", "give METRIC=LIMIT, such as mae=2.5 or mae=seasonal"
                )
    return limits


def breaches(scored: Scored, limits: list[Limit]) -> list[Breach]:
    """Return each limit that a given model does not keep. A limit that cannot be checked is refused."""
    return list(dict.fromkeys(breach for limit in limits for breach in _breaches_of(scored, limit)))


def fail_on(found: list[Breach]) -> None:
    """Raise the error that names the ``breaches``, if there are any. It has their hint, if they all share one."""
    if found:
        sentences, hints = zip(*found, strict=True)
        raise SeqcutError("; ".join(sentences), hints[0] if len(set(hints)) == 1 else _USUAL_HINT)


def _breaches_of(scored: Scored, limit: Limit) -> Iterator[Breach]:
    if limit.metric not in scored.metrics:
        hint = f"{suggestion(limit.metric, scored.metrics)}the scores here are {', '.join(scored.metrics)}"
        if scored.asked.metrics is not None:
            hint = f"add {limit.metric} to --metrics, which has {', '.join(scored.metrics)}"
        raise UsageError(f"{limit.flag} names a score that is not computed: {quote(limit.metric)}", hint)
    bound, words = _bound(scored, limit)
    if not (judged := [name for name in scored.given if name != limit.bound]):
        message = f"{limit.flag} judges the models that are given, and there is none to hold to {limit.bound}"
        raise UsageError(message, "name a file of predictions", drop(f"fail_{limit.side}"))
    for name in judged:
        score = scored.report[name][limit.metric]
        if scored.report[name].get("scored") == 0:
            yield Breach(
                f"no forecast of {quote(name)} could be scored", "check that --actuals reaches past the cutoffs"
            )
        elif score is None or bound is None:
            hint = "see what the notices say was left out; a baseline has no quantiles"
            yield Breach(f"{quote(name if score is None else limit.bound)} has no {limit.metric}", hint)
        elif _fails(score, bound, limit, is_relative=limit.bound in scored.models):
            yield Breach(f"the {limit.metric} of {quote(name)} is {figure(score)}, which is {limit.side} {words}")


def _fails(score: float, bound: float, limit: Limit, is_relative: bool) -> bool:
    """Return whether a score is on the wrong side. If the limit ``is_relative`` to another model, only sizes count."""
    if is_relative:
        score, bound = abs(score), abs(bound)
        if math.isclose(score, bound, rel_tol=_ROUNDING):
            return False
    return score > bound if limit.side == "above" else score < bound


def _bound(scored: Scored, limit: Limit) -> tuple[float | None, str]:
    """Return the value of a limit, which is None if its model has no such score, and the words for it."""
    if limit.bound in scored.models:
        score = scored.report[limit.bound][limit.metric]
        return score, f"the {figure(score)} of {quote(limit.bound)}{' in size' if limit.metric == 'bias' else ''}"
    if (number := finite_number(limit.bound)) is None:
        hint = f"{suggestion(limit.bound, scored.models)}give a number, or one of {listing(list(scored.models))}"
        if is_baseline(limit.bound) and limit.bound != "linear":
            hint = "mend the cause for which that baseline is left out, or give a number"
        raise UsageError(f"{limit.flag} names no model that is scored here: {quote(limit.bound)}", hint)
    if limit.metric.startswith("coverage") and number > 1:
        raise UsageError(
            f"{limit.metric} is a share, so its limit cannot be {limit.bound}", f"give {number / 100:g} for {number:g}%"
        )
    return number, f"the limit of {limit.bound}"
