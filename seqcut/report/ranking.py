"""Which score the models are ranked by, their order, and whether one is better than another beyond chance."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

from seqcut.scoring.errors import Sums
from seqcut.scoring.score import HIGHER_IS_BETTER, Scored, leading
from seqcut.scoring.tallies import Scores

Outcome = Literal["better", "chance", "close", "unknown"]

UNSCALED_ERRORS = {"mase": "mae", "rmsse": "rmse"}  # The error that each of these scores scales by a series' history.
_FAVOUR_ZERO = ("mase", "mae", "wape", "smape", "mape")  # Where most values are 0, so is the best forecast by these.
_NEAR_TIE = 0.01  # Models whose scores differ by a smaller share are tied, however sure that difference is.
_DRAWN_MODELS = 10


@dataclass(frozen=True)
class Ranking:
    """The models in the order of one score."""

    scored: Scored  # whose first metric is that score
    replaced: str | None  # the score that would lead, if most actual values were not 0
    _differences: dict[tuple[str, str], Scores] = field(default_factory=dict)

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """Rank by the first score that the first model has, or by a squared error where most actual values are 0."""
        first = (scored.given or scored.baselines)[0]
        candidates = [name for name in scored.metrics if _can_rank(name)] or scored.metrics
        scores = {name: scored.report[first][name] for name in candidates}
        metric, replaced = leading(scores), None
        if scored.asked.metrics:
            metric = next((name for name in candidates if scores[name] is not None), metric)
        tally = scored.found.tallies[first]
        if isinstance(tally, Sums) and tally.are_mostly_zero and metric in _FAVOUR_ZERO:
            metric, replaced = "rmse" if tally.scores().get("rmsse") is None else "rmsse", metric
        metrics = list(dict.fromkeys([metric, *scored.metrics]))
        return cls(replace(scored, found=scored.found._replace(metrics=metrics)), replaced)

    @property
    def metric(self) -> str:
        """The score that the models are ranked by."""
        return self.scored.metrics[0]

    def score(self, model: str) -> Any:
        """Return that score of a model, or None if it has none."""
        return self.scored.report[model][self.metric]

    def badness(self, scores: Any) -> Any:
        """Return scores as numbers of which the lower is the better. A bias is better the nearer it is to 0."""
        if self.metric in HIGHER_IS_BETTER:
            return 1 - scores
        return abs(scores)

    @cached_property
    def ranked(self) -> list[str]:
        """The models that have the score, from the best to the worst."""
        with_score = [name for name in self.scored.models if self.score(name) is not None and _can_rank(self.metric)]
        return sorted(with_score, key=lambda name: self.badness(self.score(name)))

    @cached_property
    def in_order(self) -> list[str]:
        """All models: first the given ones and then the baselines, each from the best to the worst."""
        names = dict.fromkeys([*self.ranked, *self.scored.models])
        return sorted(names, key=lambda name: self.scored.models[name].is_baseline)

    @property
    def model(self) -> str:
        """The best model that was given, or else the best baseline."""
        return self.in_order[0]

    @cached_property
    def baseline(self) -> str | None:
        """The best baseline that has the score, other than ``model``."""
        return next((name for name in self.ranked if name in self.scored.baselines and name != self.model), None)

    @cached_property
    def drawn(self) -> list[str]:
        """The models for a chart: the best baseline, and then the others in such an order that the best lies on top."""
        others = [name for name in self.in_order if name in self.scored.given or not self.scored.given]
        return list(dict.fromkeys([*filter(None, [self.baseline]), *reversed(others[:_DRAWN_MODELS])]))

    def difference(self, model: str, other: str) -> Scores:
        """Return the size of a model's score minus that of another's, with the ends of its interval."""
        if (model, other) not in self._differences:
            self._differences[model, other] = self.scored.differences(model, other, in_size=True)[self.metric]
        return self._differences[model, other]

    def outcome(self, one: str, other: str) -> Outcome:
        """Return whether the better of two models is clearly so, or why that cannot be said."""
        found = self.difference(one, other)
        if abs(found["difference"]) <= _NEAR_TIE * max(self.badness(self.score(name)) for name in (one, other)):
            return "close"
        if found["low"] is None:
            return "unknown"
        return "chance" if found["low"] <= 0 <= found["high"] else "better"


def _can_rank(metric: str) -> bool:
    """Return whether a score can say which model is better. A band is not better for being wide, or narrow."""
    return not metric.startswith(("coverage", "width"))
