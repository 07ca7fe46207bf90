"""The sentences that say which model is best, or why that cannot be said."""

from collections.abc import Sequence

import numpy as np

from seqcut.charts.models import metric_name
from seqcut.messages.wording import counted
from seqcut.report.parts import in_prose
from seqcut.report.ranking import UNSCALED_ERRORS, Ranking
from seqcut.scoring.errors import Sums
from seqcut.scoring.score import HIGHER_IS_BETTER
from seqcut.scoring.table import ForecastTable
from seqcut.scoring.tables import figure, is_unitless

_FAR_APART = 1.25  # Scores that differ by this factor are not "close", even if that could be chance.
_ENDINGS = {
    "better": "and that is unlikely to be chance",
    "chance": "but that could be chance",
    "close": "which is as good as a tie",
    "unknown": "but there are too few cases to tell that from chance",
}


def verdict(ranking: Ranking) -> list[str]:
    """Return the headline, and then the sentences that qualify it."""
    scored, metric = ranking.scored, metric_name(ranking.metric)
    table = scored.folds[0]
    headline, compared = _headline(ranking)
    sentences = [f"These figures are of {sums}. {headline}" if (sums := what_is_summed(table)) else headline]
    model, baseline = ranking.model, ranking.baseline
    if baseline and model in ranking.ranked and not {model, baseline} <= compared:
        figures = _figures(ranking, model, baseline)
        sentences.append(f"The {metric} of {model}, {figures}, {_ENDINGS[ranking.outcome(model, baseline)]}.")
    if ranking.replaced:
        sentences.append(
            f"Most actual values are 0, so the models are ranked by {metric}. "
            f"By {metric_name(ranking.replaced)}, a forecast of nothing at all would tend to win."
        )
    if ranking.ranked and (unranked := [name for name in scored.given if name not in ranking.ranked]):
        sentences.append(f"There is no {metric} for {in_prose(unranked)}, so the ranking leaves that out.")
    if scored.by_column and not is_unitless(ranking.metric):
        sentences.append(f"That {metric} pools {len(table.columns):,} columns, which may have different units.")
    return sentences + _series_without_the_score(ranking) + what_totals_omit(scored.folds)


def _series_without_the_score(ranking: Ranking) -> list[str]:
    """Return sentences on the series that the ranking does not count, and on the model that is best with them."""
    scored = ranking.scored
    if ranking.metric not in UNSCALED_ERRORS or "series" not in scored.groupings or not ranking.ranked:
        return []
    best, plain = ranking.ranked[0], UNSCALED_ERRORS[ranking.metric]
    names = np.array(scored.groupings["series"].names["series"], object)
    is_scored = ~np.isnan(scored.values(best, "series", plain))
    left_out = names[is_scored & np.isnan(scored.values(best, "series", ranking.metric))].tolist()
    if not left_out:
        return []
    among = counted(int(is_scored.sum()), "total" if scored.folds[0].total else "series")
    causes = "is too short or never changes"
    if scored.asked.weight_by:
        causes = f"is too short, never changes or has no recent {scored.asked.weight_by}"
    sentences = [
        f"The {metric_name(ranking.metric)} leaves out {len(left_out):,} of {among}, "
        f"whose history {causes}: {in_prose(left_out)}."
    ]
    errors = {name: scored.found.tallies[name].scores()[plain] for name in ranking.ranked}
    if (lowest := min(errors, key=errors.__getitem__)) != best:
        sentences.append(
            f"By {metric_name(plain)}, which counts them too, {_called(ranking, lowest)} is ahead, "
            f"with {figure(errors[lowest])} against the {figure(errors[best])} of {_called(ranking, best)}."
        )
    return sentences


def what_totals_omit(tables: Sequence[ForecastTable]) -> list[str]:
    """Return a sentence on what is left out of the totals, for each fold in which something is."""
    return [
        f"Note{f' on fold {number}' if len(tables) > 1 else ''}: {table.omission}."
        for number, table in enumerate(tables)
        if table.omission
    ]


def what_is_summed(table: ForecastTable) -> str:
    """Return the words for how the forecasts were added up, or an empty text if they were not."""
    totals = "the total of all series" if table.total == ("all",) else f"the totals by {in_prose(table.total)}"
    if table.is_cumulative:
        return f"{totals if table.total else 'the forecasts'}, summed over the steps ahead"
    return totals if table.total else ""


def _headline(ranking: Ranking) -> tuple[str, set[str]]:
    """Return the first sentence, and the models that it compares. A model is best only if it clearly beats all."""
    metric, scored = metric_name(ranking.metric), ranking.scored
    if isinstance(tally := scored.found.tallies[ranking.model], Sums) and not tally.cells:
        return "Nothing could be scored.", set()
    if not ranking.ranked:
        return f"The models cannot be ranked by {metric} here.", set()
    best, *others = ranking.ranked
    if not others:
        return f"The {metric} of {best} is {figure(ranking.score(best))}, and no other model has that score.", set()
    if best in scored.baselines and ranking.model in others:
        others = [ranking.model]
    rival = next((name for name in others if ranking.outcome(best, name) != "better"), others[0])
    both = f"{_called(ranking, best)} and {_called(ranking, rival)}"
    scores = f"{figure(ranking.score(best))} and {figure(ranking.score(rival))}"
    figures = f"its {metric}, {_figures(ranking, best, rival)}, {_ENDINGS['better']}"
    sentences = {
        "unknown": f"There are too few cases to say which model is best. The {metric} of {both} is {scores}.",
        "chance": f"It is too close to call between {both}: their {metric} is {scores}, and that could be chance.",
        "close": f"It is a tie between {both}: their {metric} is {scores}, which is within 1%.",
        "better": f"{best} is best: {figures}.",
    }
    if best in scored.baselines and rival in scored.given:
        sentences["better"] = f"No model beats the {best} baseline: {figures}."
    if ranking.badness(ranking.score(rival)) > _FAR_APART * ranking.badness(ranking.score(best)):
        sentences["chance"] = (
            f"The errors vary too much to say which model is best. The {metric} of {both} is {scores}."
        )
    return sentences[ranking.outcome(best, rival)], {best, rival}


def _called(ranking: Ranking, name: str) -> str:
    return f"the {name} baseline" if name in ranking.scored.baselines else name


def _figures(ranking: Ranking, model: str, other: str) -> str:
    """Return words such as "0.8, is 20% below the 1.0 of linear, the best baseline"."""
    own, others = ranking.score(model), ranking.score(other)
    if ranking.badness(own) == ranking.badness(others):
        relation = "as good as"
    elif ranking.metric == "bias":
        relation = "nearer to 0 than" if abs(own) < abs(others) else "further from 0 than"
    else:
        relation = "below" if own < others else "above"
        share = abs(own - others) / others if others and ranking.metric not in HIGHER_IS_BETTER else 0
        if 0.005 < share < (0.995 if own < others else 1):
            relation = f"{share:.0%} {relation}"
    role = ""
    if other == ranking.baseline and model in ranking.scored.given:
        role = ", the best baseline" if len(ranking.scored.baselines) > 1 else ", the baseline"
    return f"{figure(own)}, is {relation} the {figure(others)} of {other}{role}"
