"""The targets of `scripts/fuzz`, on their seeds and on every input that has ever broken one."""

import json

import pytest

from faults.fuzz_targets import NAMES, WELCOME, Targets

FINDINGS = [
    ("frames", WELCOME + b'\x81\x17{"id":"a","res:lt":[1]}'),
    ("frames", WELCOME + b"\x81\x04null"),
    ("frames", WELCOME + b'\x81\x0b{"error":1}'),
    (
        "v1_files",
        b'\x07{"items": [{"useId": "u", "memoryKind": "knowledge", "memoryId": "\\ud800", '
        b'"createdAt": "2026-08-01T09:30:00.000Z"}]}',
    ),
]


@pytest.fixture
def targets(tmp_path):
    return Targets(tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_no_seed_and_no_past_finding_escapes_as_an_exception(targets, name):
    inputs = [*targets.seeds(name), *(data for target, data in FINDINGS if target == name)]
    assert inputs
    for data in inputs:
        getattr(targets, name)(data)


def test_half_a_character_in_any_field_of_a_v1_record_leaves_the_store_readable(targets):
    for seed in targets.seeds("v1_files"):
        content = json.loads(seed[1:])
        record = content.get("items", [content])[0]
        for key, value in list(record.items()):
            if isinstance(value, str):
                record[key] = "\ud800"
                targets.v1_files(seed[:1] + json.dumps(content).encode())
                record[key] = value
