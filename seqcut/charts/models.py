"""How models and their scores are shown, the same in every chart."""

from collections.abc import Mapping

from seqcut.charts.look import COLOURS, SOLID, Style
from seqcut.scoring.table import Model

_BASELINE_STYLES = (("#9a9a9a", (2, 2)), ("#a6761d", (6, 3)), ("#555555", (7, 2, 2, 2)))
_FURTHER_DASHES = (SOLID, (10, 3), (4, 4))
_METRIC_NAMES = {"smape": "sMAPE", "macro_f1": "macro F1", "f1": "F1"}
_PLAIN_WORDS = ("accuracy", "balanced", "bias", "coverage", "precision", "recall", "width")


def styles_of(models: Mapping[str, Model]) -> dict[str, Style]:
    """Return the style of each model. Baselines are dull and dashed, so they stand apart without colour too."""
    baselines = [name for name, model in models.items() if model.is_baseline]
    styles = {
        name: Style(f"{name} (baseline)", *style) for name, style in zip(baselines, _BASELINE_STYLES, strict=False)
    }
    for place, name in enumerate(name for name in models if name not in baselines):
        turn, colour = divmod(place, len(COLOURS))
        styles[name] = Style(name, COLOURS[colour], _FURTHER_DASHES[turn % len(_FURTHER_DASHES)])
    return styles


def metric_name(metric: str) -> str:
    """Return a score's name as it stands in a sentence."""
    word, _, percent = metric.partition("_")
    if word in ("coverage", "width") and percent:
        return f"{word} of the {percent}% band"
    if word in _PLAIN_WORDS:
        return metric.replace("_", " ")
    return _METRIC_NAMES.get(metric, metric.upper().replace("_", "-"))
