"""A task ends with its branch, and is one line once it has long been idle."""

import pytest

from memory_calls import relayed

TITLE, PROGRESS = "Refunds", "Totals are wired up"
LINES = "".join(f"line {number}\n" for number in range(30))


def save(project, **more):
    return project.call("context.checkpoint", title=TITLE, progressSummary=PROGRESS, **more)["context"]


def opening(project, session):
    return relayed(project, "SessionStart", session_id=session)


def ended(project):
    return list(project.call("context.list").get("ended", {}).values())


def work(repository):
    repository.commit({"shared.txt": LINES + "topic\n"})
    repository.commit({"refund.py": "refund\n"})


@pytest.fixture
def topic(repository):
    repository.commit({"shared.txt": LINES})
    repository.git("switch", "-c", "topic")
    return repository


def fast_forward(repository):
    repository.git("merge", "--ff-only", "topic")


def merge(repository):
    repository.commit({"shared.txt": "main\n" + LINES})
    repository.git("merge", "topic")


def squash(repository):
    repository.commit({"shared.txt": "main\n" + LINES})
    repository.git("merge", "--squash", "topic")
    repository.commit()
    repository.commit({"refund.py": "changed again\n"})


def rebase(repository):
    repository.commit({"shared.txt": "main\n" + LINES})
    repository.git("cherry-pick", "main..topic")


@pytest.mark.parametrize("saved_first", [True, False])
@pytest.mark.parametrize("land", [fast_forward, merge, squash, rebase])
def test_a_task_ends_however_its_branch_is_merged_and_can_be_brought_back(project, topic, land, saved_first):
    for step in (lambda: save(project), lambda: work(topic))[:: 1 if saved_first else -1]:
        step()
    assert PROGRESS in opening(project, "before")
    topic.git("switch", "main")
    land(topic)
    assert project.call("context.orient")["status"] == "no_context"
    topic.git("switch", "topic")
    assert ended(project) == ["merged"] and TITLE not in opening(project, "after")
    assert PROGRESS in relayed(project, "SessionStart", session_id="before", source="compact")
    project.call("context.use", context=TITLE)
    assert ended(project) == [] and PROGRESS in opening(project, "again")


def test_a_merge_counts_once_it_is_fetched_into_the_default_branch(project, topic):
    work(topic)
    topic.git("update-ref", "refs/remotes/origin/release", "main")
    topic.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release")
    save(project)
    topic.git("update-ref", "refs/remotes/origin/topic", "topic")
    assert ended(project) == []
    topic.git("update-ref", "refs/remotes/origin/release", "topic")
    topic.git("pack-refs", "--all")
    assert ended(project) == ["merged"]


def test_a_branch_with_no_work_yet_or_with_work_left_has_not_ended(project, topic):
    def on_main(*command):
        topic.git("switch", "main")
        topic.git(*command)
        topic.git("switch", "topic")
        return ended(project)

    save(project)
    assert on_main("commit", "--allow-empty", "-m", "other") == []
    topic.git("merge", "--ff-only", "main")
    assert ended(project) == []
    work(topic)
    assert on_main("cherry-pick", "topic") == []
    assert on_main("merge", "topic") == ["merged"]
    # The next task on that branch began after the merge.
    project.call("context.checkpoint", progressSummary="The next thing")
    assert on_main("commit", "--allow-empty", "-m", "other") == ["merged"]
    assert "The next thing" in opening(project, "s")


def test_a_deleted_branch_ends_its_task_and_a_renamed_one_keeps_it(routed, topic):
    work(topic)
    context = save(routed)
    topic.git("branch", "--move", "refunds")
    assert PROGRESS in opening(routed, "renamed")
    topic.git("switch", "main")
    topic.git("branch", "-D", "refunds")
    assert routed.call("context.orient")["status"] == "no_context"
    assert f"{context['id']}  branch deleted" in routed.text("context", "list")
    routed.ctx("context", "use", TITLE)
    assert PROGRESS in opening(routed, "again")


def test_no_hook_gives_the_task_of_another_branch(project, topic):
    save(project)
    topic.git("switch", "main")
    assert TITLE not in opening(project, "s")
    assert project.call("context.orient")["context"]["fromOtherBranch"]


def test_an_idle_task_is_one_line_until_it_is_used(project):
    context = save(project)
    project.configure("[recall]\nidle_task_days = 1e-9\n")
    text = opening(project, "idle")
    assert [TITLE in line for line in text.splitlines() if context["id"] in line] == [True]
    assert PROGRESS not in text + relayed(project, "SessionStart", session_id="idle", source="compact")
    assert project.call("context.use", context=TITLE)["lastUsedAt"] > context["lastUsedAt"]
    project.configure("[recall]\nidle_task_days = 0\n")
    assert PROGRESS in opening(project, "next")
