"""Finding a style by its name."""

import importlib
from typing import Any

from seqcut.load.opened import Servable
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import listing, quote, suggestion

# The module and the class of each style, and what pip calls its library.
_STYLES = {
    "pytorch-forecasting": ("pytorch_forecasting", "PytorchForecasting", "pytorch-forecasting"),
    "gluonts": ("gluonts", "GluonTS", '"gluonts[torch]"'),
    "darts": ("darts", "Darts", '"darts[torch]"'),
}


def style_of(name: str, opened: Servable) -> Any:
    """Return the ``Style`` of this name for a dataset or a mix."""
    if not isinstance(name, str) or name not in _STYLES:
        hint = f"{suggestion(str(name), _STYLES)}the styles are {listing(list(_STYLES))}"
        raise UsageError(f"there is no style {quote(name)}", hint)
    module_name, class_name, requirement = _STYLES[name]
    try:
        module = importlib.import_module(f"seqcut.load.styles.{module_name}")
    except ImportError as error:
        message = f"the style {name} needs its library, which cannot be imported: {error}"
        raise SeqcutError(message, f"pip install {requirement}") from error
    return getattr(module, class_name)(opened)
