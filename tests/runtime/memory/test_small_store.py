"""Among a few Memories, chance matches are rare, so one telling word is enough to speak."""

import pytest


@pytest.mark.parametrize(
    ("prompt", "is_given"),
    [
        ("fix the signature bug", True),
        ("the webhook signature is invalid", True),
        ("rename this file", False),
    ],
)
def test_one_telling_word_passes_the_gate(project, prompt, is_given):
    project.verified("Verify the signature on the raw body")
    project.verified("Prices are stored as whole cents")
    assert ("raw body" in project.call("hook.prompt", prompt=prompt)["text"]) is is_given
