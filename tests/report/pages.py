"""Reading a report without a browser."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from tests.helpers import panel

# Names that would break out of HTML, a script, JSON, a template or a Vega expression.
EVIL = "</script><script>alert('$x$')</script><!--"
AWKWARD = 'a.b[0] \\"+datum.value+" {{ 7 }}'


def predicted(dataset, noise, split="test", seed=0):
    y = np.nan_to_num(dataset.arrays(split)["y"])
    return y + np.random.RandomState(seed).normal(0, noise, y.shape)


def shops(cut, **options):
    frame = panel({EVIL: 600, AWKWARD: 600, "c": 600}).rename(columns={"a": "<b>a</b>"}).drop(range(200, 230))
    return cut(frame, id="id", target="<b>a</b>", steps=24, predict=6, scale_by="series", shards=False, **options)


def _plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


class Page:
    def __init__(self, path="report.html"):
        self.source = Path(path).read_text(encoding="utf-8")
        self.markup, _, scripts = self.source.partition("<body>")[2].partition(
            '<script type="application/json" id="data">'
        )
        self.text = _plain(self.markup)
        self.headline = _plain(re.search(r'<p class="answer">(.*?)</p>', self.markup)[1])
        self.data = json.loads(scripts.partition("</script>")[0])
        self.titles = [chart["title"] for chart in self.data["charts"]]

    @classmethod
    def of(cls, dataset, *predictions, **options):
        dataset.report("report.html", *predictions, force=True, **options)
        return cls()

    def section(self, question):
        (found,) = (each for each in self.markup.split("<section") if question in _plain(each.partition("</h2>")[0]))
        return found

    def tables(self, question):
        """The tables of a section, each as a list of dicts by the titles of its columns."""
        tables = []
        for table in re.findall(r"<table>(.*?)</table>", self.section(question), re.S):
            header, *rows = (
                [*map(_plain, re.findall(r"<t[hd]\b.*?</t[hd]>", row))] for row in table.split("</tr>")[:-1]
            )
            tables.append([dict(zip(header, row, strict=True)) for row in rows])
        return tables

    def table(self, question):
        return self.tables(question)[0]

    @property
    def command(self):
        return html.unescape(re.search("<pre>(.*)</pre>", self.markup)[1])

    def chart(self, title):
        """The data of a chart that no series is chosen for."""
        return self.data["shared"][self.data["charts"][self.titles.index(title)]["data"]]

    @property
    def drawings(self):
        """The drawings of the first explorer, by the names of their series."""
        explorer = self.data["explorers"][0]
        return {explorer["rows"][each["row"]][0] if explorer["rows"] else "": each for each in explorer["drawings"]}

    def drawn_forecasts(self):
        """A line for each series, cutoff, column and time of the close views, with the last model's values."""
        lines = []
        for series, drawing in self.drawings.items():
            for chart in drawing["charts"][::2]:
                (record,) = self.data["shared"][chart["data"]]
                own = {line["line"]: line["value"] for line in record["lines"]}
                near = dict(zip(record["near"][0]["tick"], record["near"][0]["value"], strict=True))
                for window, (cutoff, ticks) in enumerate(zip(drawing["windows"], record["ticks"], strict=True)):
                    values = {"prediction": own[max(own)][window]}
                    values["actual"] = own[0][window] if 0 in own else [near.get(tick) for tick in ticks]
                    for band in record["bands"][:1]:
                        values |= {"low": band["low"][window], "high": band["high"][window]}
                    times = pd.to_datetime(record["origin"] + record["unit"] * np.array(ticks), unit="ms")
                    keys = {"series": series, "cutoff": pd.Timestamp(cutoff).tz_localize(None), "time": times}
                    keys["column"] = re.split("[ ,]", chart["title"])[0]
                    lines.append(pd.DataFrame(keys | {name: np.array(each, float) for name, each in values.items()}))
        return pd.concat(lines, ignore_index=True)
