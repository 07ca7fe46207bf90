import json
import os
from dataclasses import fields

import jsonschema

import seqcut
from seqcut.options.split import Options
from seqcut.store import manifest
from tests.helpers import ROOT, hourly, panel

SCHEMA = ROOT / "seqcut/store/manifest.schema.json"


def test_every_dataset_is_of_format_6_and_spells_out_every_option(cut):
    saved = cut(hourly(100), steps=4).manifest
    assert saved["format_version"] == 6
    asked = [each.name for each in fields(Options) if each.name != "given"]
    assert list(saved["options"]) == [*asked, "versioned", "holes", "lagged"]


def test_the_published_schema_is_the_generated_one_and_accepts_what_is_written(cut):
    if os.environ.get("SEQCUT_REWRITE"):
        SCHEMA.write_text(json.dumps(manifest.schema(), indent=1) + "\n")
    schema = json.loads(SCHEMA.read_text())
    assert {name: set(part["properties"]) for name, part in schema["$defs"].items()} == {
        name: set(part["properties"]) for name, part in manifest.schema()["$defs"].items()
    }
    dataset = cut(panel({"p": 90, "q": 90}), id="id", steps=4, part_size=2000, missing="mean")
    for each in (dataset, dataset.recut(steps=3), dataset.apply(panel({"p": 9}), last=True)):
        jsonschema.validate(each.manifest, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid(dataset.manifest | {"files": [{"path": 1}]})


def test_an_option_that_an_old_manifest_lacks_does_not_follow_todays_default():
    old = seqcut.open(ROOT / "tests/format1/npz")
    options = manifest.Manifest.from_json(old.manifest).options
    assert "jitter" not in old.manifest["options"]
    assert (options.jitter, options.eval_from, options.label_rule) == (False, "start", "last")
