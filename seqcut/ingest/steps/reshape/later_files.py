"""Comparing the columns of the later input files with those of the first, from which the roles are guessed."""

from dataclasses import replace

from seqcut.ingest.guess.roles import named_columns, why_no_feature
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles


def options_for_the_first_file(files: list[Schema], options: TableOptions) -> TableOptions:
    """Return the options without the names in ``--exclude`` that only later files have.

    A numeric column that the first file lacks is refused, unless a flag names it or ``--features`` chooses the columns.
    """
    first = files[0]
    for schema in files[1:]:
        _refuse_a_lost_header(schema, first)
        lacking = [column for column in schema.columns if not first.find(column.name) and not why_no_feature(column)]
        named = named_columns(schema, options) if lacking else set()
        names = [column.name for column in lacking if column.name not in named]
        if names and not options.features:
            raise SeqcutError(
                f"{schema.name} has {listing(names)}, which {first.name} lacks",
                use("leave that out with", exclude=(*options.exclude, *names)),
                use("make the names the same with", rename="OLD=NEW"),
            )
    only_later = [name for name in options.exclude if not first.find(name) and any(file.find(name) for file in files)]
    return replace(options, exclude=[name for name in options.exclude if name not in only_later])


def _refuse_a_lost_header(schema: Schema, first: Schema) -> None:
    """Refuse a file whose columns are only numbered, if the ``first`` file has names."""
    is_numbered = [all(column.name == f"c{column.position}" for column in each.columns) for each in (schema, first)]
    if is_numbered == [True, False]:
        raise SeqcutError(f"{schema.name} has no line of names, and {first.name} has", "give both the same header")


def check_columns(files: list[Schema], roles: Roles, options: TableOptions) -> None:
    """Refuse a later file that lacks a column which is read from the first, or has one word in place of its numbers."""
    for schema in files[1:]:
        for name in filter(files[0].find, roles.inputs):
            if not (column := schema.find(name)):
                raise _lacking_column_error(name, schema, files[0], roles, options)
            if name not in roles.coded and why_no_feature(column) == "text" and files[0].need(name).tally.numeric:
                _refuse_one_word(column, schema)


def _lacking_column_error(name: str, schema: Schema, first: Schema, roles: Roles, options: TableOptions) -> SeqcutError:
    may_go = name in roles.features and len(roles.features) > 1 and not options.features
    return SeqcutError(
        f"{schema.name} has no column {quote(name)}, which {first.name} has",
        f"its columns are {listing([column.name for column in schema.columns], 20)}",
        use("leave it out with", exclude=(*options.exclude, name)) if may_go else "",
        add(rename=f"OLD={name}").when("it has another name there"),
        "give that file the column, even if it is empty",
    )


def _refuse_one_word(column: Column, schema: Schema) -> None:
    """Refuse a column whose first rows all hold the same word, as a logger writes while its sensor has failed."""
    word, *others = schema.filled([column])[0]
    if set(others) == {word}:
        raise SeqcutError(
            f"{schema.name}: column {quote(column.name)} holds {quote(word)} in place of numbers",
            add(na=word).then("to treat it as missing"),
        )
