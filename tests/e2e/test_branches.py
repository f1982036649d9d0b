import shutil

import pytest

from ctx_runtime.store.creation import initialize
from projects import Project, eventually, services_under
from scratch_repository import ScratchRepository


def save(project, title, progress="Begun", **more):
    return project.call("context.checkpoint", title=title, progressSummary=progress, **more)


def current(project, **options):
    context = project.call("context.orient", **options)["context"]
    return context and (context["title"], context.get("fromOtherBranch", False))


def test_orient_picks_the_context_of_the_branch_and_labels_one_from_another(routed, repository):
    on_main = save(routed, "On main")["context"]["id"]
    repository.git("switch", "-c", "topic")
    assert current(routed) == ("On main", True)
    assert "(from main, not this branch)" in routed.call("manifest.compile")["text"]
    save(routed, "On topic")
    assert (current(routed), current(routed, contextId=on_main)) == (("On topic", False), ("On main", True))
    repository.git("switch", "main")
    assert current(routed) == ("On main", False)


def test_orient_says_how_far_the_repository_has_moved(routed, repository):
    repository.write({"src/tax.py": "in hand\n"})
    since = save(routed, "Task", relatedFiles=["src/pay.py", "src/tax.py"])["context"]["commit"]
    assert "Since" not in routed.call("manifest.compile")["text"]
    repository.commit({"src/pay.py": "edited\n"})
    repository.commit({"unrelated.py": ""})
    drift = {"sinceCommit": since, "commitsAhead": 2, "commitsBehind": 0, "changedFiles": ["src/pay.py"]}
    assert routed.call("context.orient")["drift"] == routed.call("context.resume")["drift"] == drift
    assert "Since it was saved: 2 new commits; changed src/pay.py" in routed.call("manifest.compile")["text"]
    assert "Since then: 2 new commits; changed src/pay.py." in routed.text("orient")


def test_linked_worktrees_share_one_store_and_service_and_are_observed_while_in_use(
    served, repository, scratch
):
    linked = repository.add_worktree(scratch / "linked", "topic")
    there = Project(linked.path)
    save(served, "On main")
    save(there, "On topic")
    there.verified("Shared claim")
    assert (current(served), current(there)) == (("On main", False), ("On topic", False))
    assert len(served.call("memory.list", kind="knowledge")) == 1
    assert not there.store.exists() and len(services_under(scratch)) == 1

    there.ctx("filesystem", "enable")
    linked.write({"src/only_there.py": ""})
    eventually(lambda: "created src/only_there.py" in there.call("manifest.compile")["text"])
    assert "only_there" not in served.call("manifest.compile")["text"]


def test_two_detached_worktrees_keep_their_own_tasks(project, repository, scratch):
    repository.git("worktree", "add", "--detach", scratch / "linked")
    repository.git("switch", "--detach")
    there = Project(scratch / "linked")
    save(project, "Here")
    assert current(there) == ("Here", True)
    save(there, "There")
    assert (current(project), current(there)) == (("Here", False), ("There", False))


def test_two_repositories_with_one_folder_name_share_nothing(project, scratch):
    other = Project(ScratchRepository.create(scratch / "elsewhere/shop", {"a.py": ""}).path)
    initialize(other.layout)
    save(project, "Task")
    project.verified("Claim")
    assert (current(other), other.call("memory.list", kind="knowledge")) == (None, [])


def detached(repository):
    repository.git("switch", "--detach")
    return repository, None


def unborn(repository):
    shutil.rmtree(repository.path / ".git")
    return ScratchRepository.create(repository.path), "main"


def mid_rebase(repository):
    repository.stop_in_a_rebase("topic")
    return repository, "topic"


def shallow(repository):
    repository.commit()
    repository.git("clone", "--depth=1", repository.path.as_uri(), "../shallow")
    return ScratchRepository(repository.path.parent / "shallow"), "main"


def submodule(repository):
    outer = ScratchRepository.create(repository.path.parent / "outer", {"a.py": ""})
    outer.git("submodule", "add", repository.top, "inner")
    return ScratchRepository(outer.path / "inner"), "main"


def no_git(repository):
    shutil.rmtree(repository.path / ".git")
    return repository, None


@pytest.mark.parametrize("state", [detached, unborn, mid_rebase, shallow, submodule, no_git])
def test_the_whole_loop_works_in_every_git_state(repository, state):
    checkout, branch = state(repository)
    project = Project(checkout.path)
    assert project.ctx("init")["projectRoot"] == str(project.root)
    assert save(project, "Task", relatedFiles=["src/pay.py"])["context"]["branch"] == branch
    project.verified("Verify the signature", evidence=["src/pay.py"])
    checkout.write({"src/pay.py": "edited\n"})
    if state is not no_git:
        checkout.commit()
    oriented = project.call("context.orient", query="signature")
    assert current(project) == ("Task", False)
    assert oriented["drift"]["changedFiles"] == ["src/pay.py"]
    assert oriented["drift"]["commitsAhead"] == (0 if state is no_git else 1)
    assert oriented["knowledge"]["hits"][0]["knowledge"]["reviewNeeded"]["paths"] == ["src/pay.py"]


def test_a_person_lists_switches_and_finishes_tasks(served):
    first = save(served, "First")["context"]["id"]
    second = save(served, "Second")["context"]["id"]
    listed = served.ctx("context", "list")
    assert (listed["currentId"], [context["id"] for context in listed["contexts"]]) == (
        second,
        [second, first],
    )

    assert served.ctx("context", "use", "first")["id"] == first
    assert served.call("context.checkpoint", progressSummary="Further")["context"]["id"] == first
    assert served.text("context", "list").startswith(f"*  {first}")
    assert "Further" in served.text("context", "show")

    assert served.ctx("context", "done")["status"] == "archived"
    assert current(served) == ("Second", False)
    assert [len(served.call("context.list", all=every)["contexts"]) for every in (False, True)] == [1, 2]
    served.call("context.use", context=first)
    assert current(served) == ("First", False)
    assert "no Context 'third'" in served.refusal("context", "use", "third")


def test_done_with_no_name_never_archives_the_task_of_another_branch(project, repository):
    save(project, "On main")
    repository.git("switch", "-c", "topic")
    assert "no current Context" in project.refusal("context", "done")


def test_diff_compares_the_last_two_snapshots_or_any_two(project):
    def saved(progress, *pending):
        return save(project, "Task", progress, pendingTasks=pending)["snapshot"]["snapshotId"]

    first = saved("One", "a", "b")
    assert project.call("context.diff")["from"] is None
    second, _ = saved("Two", "a", "b"), saved("Two", "b", "c")
    change = {
        "field": "pendingTasks",
        "before": ["a", "b"],
        "after": ["b", "c"],
        "added": ["c"],
        "removed": ["a"],
    }
    assert project.ctx("context", "diff")["changes"] == [change]
    changes = project.ctx("context", "diff", first, second)["changes"]
    assert changes == [{"field": "progressSummary", "before": "One", "after": "Two"}]
    assert project.text("context", "diff", first).endswith(
        "## Progress\n- One\n+ Two\n\n## Pending\n- a\n+ c\n"
    )
