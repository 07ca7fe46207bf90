"""The settings with which ``make docs`` has Sphinx build the README and the manual into a site."""

import re
import shutil
from pathlib import Path

from docutils import nodes
from pygments.lexers.special import TextLexer
from sphinx import addnodes
from sphinx.application import Sphinx

project = html_title = "seqcut"
extensions = ["myst_parser"]
html_theme = "furo"
html_theme_options = {"light_css_variables": {"code-font-size": "75%"}}
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_copyright = False
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "sample_data/README.md"]
myst_heading_anchors = 3
smartquotes = False  # It would turn the two hyphens of a flag into a dash.


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the site's navigation from the README's table of pages, so that the pages are listed in one place."""
    if page != root_doc:
        return
    for part, cell in re.findall(r"(?m)^\| (.+?) \| (\[.*) \|$", source[0].partition("## The manual")[2]):
        pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", cell))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n\n{pages}\n```\n"


def keep_the_changelog_out_of_searches(app: Sphinx, page: str, source: list[str]) -> None:
    """It mentions nearly everything, and would come first."""
    if page == "CHANGELOG":
        source[0] = f"---\nno-search: true\n---\n{source[0]}"


def index_first_cells(app: Sphinx, document: nodes.document) -> None:
    """Let a search for a flag, a keyword or an error message lead straight to its row of a table."""
    for number, row in enumerate(document.findall(nodes.row)):
        row["ids"].append(f"row-{number}")
        texts = [code.astext() for code in row[0].findall(nodes.literal)]
        terms = [re.sub(r"^(--\S+) .*|[;!]", r"\1", text) for text in texts]  # An index gives ; and ! a meaning.
        document += addnodes.index(entries=[("single", term, f"row-{number}", "main", None) for term in terms])


def add_index(app: Sphinx, error: Exception | None) -> None:
    """Make the README the page with which the site opens."""
    if error is None:
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    for language in ("output", "terminal"):
        app.add_lexer(language, TextLexer)
    app.connect("source-read", add_navigation)
    app.connect("source-read", keep_the_changelog_out_of_searches)
    app.connect("doctree-read", index_first_cells)
    app.connect("build-finished", add_index)
