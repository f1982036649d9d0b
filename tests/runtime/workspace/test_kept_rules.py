"""Exclusions hold when Git takes the rules away, for Git's global rules, and in any letter case."""

import pytest

from ctx_runtime.workspace.path_rules import ObservedRules, PathRules


def allows(project, path):
    project.call("note.add", message="a write, so that the writer has looked")
    return PathRules(str(project.root)).allows(path)


@pytest.mark.parametrize("committed", [False, True])
def test_a_stash_takes_no_rule_away_and_an_edit_does(routed, repository, committed):
    if committed:
        repository.commit({".contextignored": "drafts/\n"})
    repository.write({".contextignored": "drafts/\nclients/\n"})
    assert not allows(routed, "clients/list.txt")
    repository.git("stash", "-u")
    assert not allows(routed, "clients/list.txt")
    assert "clients/" in routed.call("project.status")["warnings"][0]
    repository.git("stash", "pop")
    repository.write({".contextignored": "drafts/\nother/\n"})
    assert allows(routed, "clients/list.txt") and routed.call("project.status")["warnings"] == []


@pytest.mark.parametrize("file", [".config/git/ignore", "chosen"])
def test_gits_global_rules_count_below_the_repositorys(repository, home, file):
    (home / file).parent.mkdir(parents=True, exist_ok=True)
    (home / file).write_text("*.private\n")
    if file == "chosen":
        repository.git("config", "core.excludesFile", "~/chosen")
    repository.write({".gitignore": "!shared.private\n"})
    rules = ObservedRules(str(repository.path))
    assert not rules.allows("src/notes.private") and rules.allows("shared.private")


def test_letter_case_opens_no_way_round_a_rule(repository):
    repository.write({".contextignored": "clients/\n", ".gitignore": "scratch/\n"})
    assert not PathRules(str(repository.path)).allows("Clients/list.txt")
    for ignores_case in (False, True):
        repository.git("config", "core.ignoreCase", str(ignores_case))
        assert ObservedRules(str(repository.path)).allows("Scratch/a.txt") != ignores_case
