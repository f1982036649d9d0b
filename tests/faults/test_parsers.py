"""The targets of `scripts/fuzz`, on their seeds and on every input that has ever broken one."""

import pytest

from faults.fuzz_targets import NAMES, WELCOME, Targets

FINDINGS = [
    ("frames", WELCOME + b'\x81\x17{"id":"a","res:lt":[1]}'),
    ("frames", WELCOME + b"\x81\x04null"),
    ("frames", WELCOME + b'\x81\x0b{"error":1}'),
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
