"""Writes the two pages that are made from the code, api.md and reference.md: ``python docs/generate.py``."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path

import click

import seqcut
from seqcut import keywords
from seqcut.api import Mix
from seqcut.charts.picture import Picture
from seqcut.cli import main
from seqcut.cli.help import sections_of
from seqcut.load.styles.style import StyledLoader
from seqcut.load.torch.dataloader import Loader
from seqcut.load.units import FittedScaler
from seqcut.options.declare import TITLES
from seqcut.options.inspecting import INSPECT_OPTIONS
from seqcut.options.split import APPLY_OPTIONS, FLAGS, RECUT_OPTIONS, Bundles, Execution, Options
from seqcut.scoring.request import ScoreOptions

HERE = Path(__file__).parent

EXPLANATIONS = {
    "split": "[windows](windows.md), [files](input.md), [cleaning](cleaning.md) and [the summary](summary.md)",
    "recut": "[recut](windows.md#recut)",
    "inspect": "[files](input.md) and [pictures](report.md#pictures)",
    "verify": "[checking the files](pipelines.md#checking-the-files)",
    "check": "[checking the values](pipelines.md#checking-the-values)",
    "cat": "[streaming windows](pipelines.md#streaming-windows)",
    "apply": "[new data](serving.md#new-data)",
    "export": "[the exported recipe](serving.md#the-exported-recipe)",
    "inverse": "[from predictions to a table](serving.md#from-predictions-to-a-table)",
    "score": "[scoring](scoring.md), [sums](sums.md) and [logs](logs.md)",
    "calibrate": "[intervals](intervals.md)",
    "report": "[the report](report.md)",
}

# The keywords that each call takes beyond those of its signature, and the section that explains them.
FURTHER_KEYWORDS: dict[Callable, tuple[str, Iterable[str]]] = {
    seqcut.inspect: ("split", INSPECT_OPTIONS),
    seqcut.Dataset.recut: ("split", RECUT_OPTIONS),
    seqcut.Dataset.apply: ("split", APPLY_OPTIONS),
    seqcut.Dataset.score: ("score", keywords.ScoreKeywords.__annotations__),
    seqcut.Dataset.report: ("score", keywords.ReportKeywords.__annotations__),
    seqcut.Dataset.to_frame: ("score", keywords.InverseKeywords.__annotations__),
    seqcut.Dataset.calibrate: ("score", keywords.ReadingKeywords.__annotations__),
}

API_INTRODUCTION = """# Python reference

This page is made from the docstrings. [Training](training.md) shows the calls at work. All that is public is listed
here, and the submodules of `seqcut` are private."""

KEYWORDS_INTRODUCTION = """Each keyword is a flag of the command, with `_` for `-`. Give a list where a flag takes
several columns or can be repeated, and `True` or `False` for a switch. `None` means that the keyword is not given."""


def as_markdown(text: str) -> str:
    """Return a help text with its flags and placeholders as code, so that Markdown leaves them alone."""
    return re.sub(r"(?<!\S)(--[\w-]+|\S*[*{<\\]\S*?)(?=[,.:;]?(\s|$))", r"`\1`", text)


def table(titles: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    titles = list(titles)
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def docstring(subject: object) -> str:
    return str(inspect.getdoc(subject)).replace("``", "`")


def signature(name: str, function: Callable) -> str:
    """Return how a function is called, with its defaults and without its types."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    untyped = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return f"{name}{untyped}".replace("'", '"')


def entry(name: str, member: object) -> list[str]:
    """Return the paragraphs about one function, method or property."""
    if not inspect.isfunction(member):
        return [f"### {name}", docstring(member)]
    paragraphs = [f"### {name}", f"`{signature(name, member)}`", docstring(member)]
    if member is seqcut.split:
        paragraphs.append("[The keywords of split](#keywords-of-split) lists them all, with their defaults.")
    if member in FURTHER_KEYWORDS:
        command, names = FURTHER_KEYWORDS[member]
        own = inspect.signature(member).parameters
        listed = ", ".join(f"`{each}`" for each in sorted(set(names) - set(own)))
        paragraphs.append(f"It takes these [keywords of {command}](#keywords-of-{command}): {listed}.")
    return paragraphs


def members(prefix: str, subject: type) -> list[str]:
    """Return the paragraphs about the public members that seqcut gives a class, in the order of their definition."""
    ours = [each for each in reversed(subject.__mro__) if each.__module__.startswith("seqcut.")]
    found = {name: member for each in ours for name, member in vars(each).items() if not name.startswith("_")}
    return [text for name, member in found.items() for text in entry(f"{prefix}.{name}", member)]


def meaning_and_default(help: str, value: object) -> tuple[str, str]:
    """Return a flag's help without its default, and that default: in the help's own words, or else as the ``value``."""
    if stated := re.search(r" (?:Default: |(?=Required))(.*?)\.(?= |$)", help):
        return as_markdown(help.replace(stated[0], "")), as_markdown(stated[1])
    return as_markdown(help), f"`{None if value == () else value!r}`".replace("'", '"')


def keyword_rows(command: str, defaults: dict[str, object]) -> dict[str, list[list[str]]]:
    """Return the name, default and meaning of each flag of a command that is among ``defaults``, by its group."""
    groups: dict[str, list[list[str]]] = {}
    for parameter, declared in main.command(command).declared:
        if parameter.name in defaults:
            meaning, default = meaning_and_default(declared.help, defaults[parameter.name])
            groups.setdefault(declared.group, []).append([f"`{parameter.name}`", default, meaning])
    return groups


def defaults_of(*declarations: type) -> dict[str, object]:
    return {each.name: each.default for declaration in declarations for each in fields(declaration)}


def api_page() -> str:
    titles = "Keyword", "Default", "Meaning"
    functions = [
        name
        for name in ("split", "open", "inspect", "folds", *seqcut.__all__)
        if inspect.isfunction(getattr(seqcut, name))
    ]
    parts = [API_INTRODUCTION, "## Functions"]
    parts += [text for name in dict.fromkeys(functions) for text in entry(f"seqcut.{name}", getattr(seqcut, name))]
    parts += ["## Dataset", docstring(seqcut.Dataset), *members("ds", seqcut.Dataset)]
    of_a_mix = ", ".join(f"`{name}`" for name in dir(Mix) if not name.startswith("_"))
    parts += ["## Mix", docstring(Mix), f"It has these methods of a dataset: {of_a_mix}."]
    parts += ["## Loader", docstring(Loader), *members("loader", StyledLoader)]
    parts += ["## Scaler", docstring(FittedScaler), *members("ds.scaler", FittedScaler)]
    parts += ["## Picture", docstring(Picture), *members("picture", Picture)]
    parts += ["## SeqcutError", docstring(seqcut.SeqcutError)]

    of_split = {name: value for name, value in defaults_of(Options, Execution, Bundles).items() if name in FLAGS}
    groups = keyword_rows("split", of_split)
    parts += ["## Keywords of split", KEYWORDS_INTRODUCTION]
    parts += [text for title in TITLES for text in (f"### {title}", table(titles, groups[title]))]
    of_score = {name: value for name, value in defaults_of(ScoreOptions).items() if name != "split"}
    rows = [row for group in keyword_rows("score", of_score).values() for row in group]
    parts += ["## Keywords of score", table(titles, rows)]
    return "\n\n".join(parts) + "\n"


def command_section(name: str, seen: dict[tuple[str, str], str]) -> list[str]:
    """Return the paragraphs about one command. ``seen`` has the first command of each flag that is explained."""
    command = main.command(name)
    sections = sections_of(command, click.Context(command))
    usage = " ".join(["seqcut", name, *(spelling for spelling, _ in sections["Arguments"]), "[OPTIONS]"])
    parts = [f"## {name}", f"`{usage}`", f"{command.help} See {EXPLANATIONS[name]}.", f"```text\n{command.epilog}\n```"]
    shared: dict[str, list[str]] = {}
    for title, entries in sections.items():
        rows = []
        for spelling, text in entries:
            first = seen.setdefault((spelling, text), name)
            if first == name or title in ("Arguments", "Options"):
                rows.append([f"`{spelling}`", as_markdown(text)])
            else:
                shared.setdefault(first, []).append("`" + re.split("[ ,]", spelling)[0] + "`")
        if rows:
            parts.append(table([title, ""], rows))
    parts += [
        f"It also takes these flags of [{first}](#{first}): {', '.join(flags)}." for first, flags in shared.items()
    ]
    return parts


def reference_page() -> str:
    seen: dict[tuple[str, str], str] = {}
    overview = [[f"[{name}](#{name})", str(main.command(name).help)] for name in main.COMMANDS]
    parts = [
        "# Command reference",
        "This page is made from the same text as `seqcut COMMAND --help`. `seqcut split -h` shows the common flags.",
        table(["Command", "Does"], overview),
    ]
    parts += [text for name in main.COMMANDS for text in command_section(name, seen)]
    return "\n\n".join(parts) + "\n"


PAGES = {"api.md": api_page, "reference.md": reference_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        (HERE / file_name).write_text(page())
