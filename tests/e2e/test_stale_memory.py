import json

from projects import Project

PAY = "".join(f"step_{number} = {number}\n" for number in range(1, 41))


def flags(project):
    """Each flagged record's words, with its reason and paths."""
    records = project.call("memory.list", kind="knowledge") + project.call("memory.list", kind="deadend")
    return {
        record.get("statement") or record["attempt"]: (doubt["reason"][9:], *doubt["paths"])
        for record in records
        if (doubt := record.get("reviewNeeded"))
    }


def queue(project):
    return [(item["id"], item["reason"]) for item in project.call("review.list")["items"]]


def stale(project, repository, statement="Verify the signature"):
    key = project.verified(statement, evidence=["src/pay.py"])["knowledgeId"]
    repository.write({"src/pay.py": f"edited after {statement}\n"})
    return key


def test_a_git_history_flags_exactly_the_right_memories_at_each_step(routed, repository):
    git, commit = repository.git, repository.commit
    commit({"src/pay.py": PAY, "src/tax.py": "rate = 20\n"})
    routed.verified("whole", evidence=["src/pay.py"])
    routed.verified("lines", evidence=["src/pay.py:10-20"])
    routed.verified("prose", evidence=["seen in production"])
    routed.verified_deadend("tax", "rounding", evidence=["src/tax.py"])
    assert flags(routed) == {}

    repository.write({"src/pay.py": PAY.replace("\n", "\r\n"), "src/tax.py": "rate = 20\n"})
    assert flags(routed) == {}
    commit({"src/pay.py": PAY.replace("= 15", "= -15")}, "edit")
    assert flags(routed) == {"whole": ("changed", "src/pay.py"), "lines": ("changed", "src/pay.py")}
    git("revert", "--no-edit", "HEAD")
    assert flags(routed) == {}

    git("switch", "-c", "topic")
    git("mv", "src/pay.py", "src/billing.py")
    commit(message="rename")
    assert flags(routed) == {}
    commit({"src/billing.py": "import os\n\n" + PAY}, "move the lines")
    assert flags(routed) == {"whole": ("changed", "src/billing.py")}

    git("switch", "main")
    assert flags(routed) == {}
    git("rm", "src/tax.py")
    commit(message="delete")
    assert flags(routed) == {"tax": ("deleted", "src/tax.py")}
    git("switch", "topic")
    assert flags(routed) == {"whole": ("changed", "src/billing.py")}
    git("rebase", "main")
    assert flags(routed) == {"whole": ("changed", "src/billing.py"), "tax": ("deleted", "src/tax.py")}

    routed.call("review.settle", ids=[key for key, _ in queue(routed)], verdict="approve")
    assert flags(routed) == {}
    commit({"src/billing.py": "import os\n\n" + PAY.replace("= 12", "= -12")})
    assert flags(routed) == {"whole": ("changed", "src/billing.py"), "lines": ("changed", "src/billing.py")}


def test_a_stale_memory_stays_verified_ranks_lower_and_says_so_wherever_it_is_shown(served, repository):
    commit = repository.git("rev-parse", "HEAD")
    old = served.verified("Verify the signature first", evidence=["src/pay.py"])["knowledgeId"]
    fresh = served.verified("After five minutes the gateway drops a signature", evidence=["the manual"])[
        "knowledgeId"
    ]

    def ranked():
        return [hit["knowledge"] for hit in served.ctx("orient", "signature")["knowledge"]["hits"]]

    assert [record["knowledgeId"] for record in ranked()] == [old, fresh]
    repository.write({"src/pay.py": "edited\n"})
    first, second = ranked()
    assert (first["knowledgeId"], second["status"]) == (fresh, "verified")
    assert second["reviewNeeded"] == {
        "reason": "evidence_changed",
        "paths": ["src/pay.py"],
        "sinceCommit": commit,
        "changes": [
            {
                "path": "src/pay.py",
                "kind": "changed",
                "summary": "src/pay.py changed",
                "diff": ["- def pay():", "-     return 1", "+ edited"],
            }
        ],
        "soft": True,
    }
    for command in ("compile signature", "orient signature", "knowledge", "knowledge discover signature"):
        assert f"[{old}] (may be stale: src/pay.py changed)" in served.text(*command.split())
    assert "reviewNeeded" in served.ctx("knowledge", "verify", old)
    served.stop()
    assert b"reviewNeeded" not in served.journal_bytes() + (served.store / "knowledge.json").read_bytes()


def test_an_edit_made_while_the_service_was_down_is_caught(served, repository):
    served.verified("claim", evidence=["src/pay.py"])
    served.stop()
    repository.write({"src/pay.py": "edited\n"})
    served.start()
    assert flags(served) == {"claim": ("changed", "src/pay.py")}


def test_the_flag_is_for_the_callers_worktree(routed, repository, scratch):
    routed.verified("claim", evidence=["src/pay.py"])
    linked = repository.add_worktree(scratch / "linked", "topic")
    linked.write({"src/pay.py": "edited\n"})
    assert (flags(routed), flags(Project(linked.path))) == ({}, {"claim": ("changed", "src/pay.py")})


def test_a_memory_of_another_branch_is_not_in_doubt_here(project, repository):
    key = project.verified("claim", evidence=["src/pay.py"], branchMode="exact")["knowledgeId"]
    repository.git("switch", "-c", "topic")
    repository.write({"src/pay.py": "edited\n"})
    assert queue(project) == []
    assert "holds only on main" in project.refusal("review", key, "approve")


def test_evidence_named_from_a_subfolder_is_found_when_verified_from_the_top(project, repository):
    learned = Project(project.root / "src").call("memory.learn", statement="claim", evidence=["pay.py:1-2"])
    project.call("review.settle", ids=[learned["knowledgeId"]], verdict="approve")
    repository.write({"src/pay.py": "edited\n"})
    assert flags(project) == {"claim": ("changed", "src/pay.py")}


def test_review_lists_flagged_records_and_candidates_and_settles_them(served, repository):
    candidate = served.call("memory.deadend", attempt="Parse first", reason="order")["deadendId"]
    flagged = stale(served, repository)
    assert queue(served) == [(flagged, "evidence_changed"), (candidate, "candidate")]
    assert served.ctx("review", "--limit", 1)["counts"] == {"evidence_changed": 1, "candidate": 1}
    assert "## Candidates" in served.text("review")

    assert "know-nothing" in served.refusal("review", flagged, "know-nothing", "approve")
    assert "approve, reject or undo" in served.refusal("review", flagged)
    assert "name the records" in served.refusal("review", "approve")
    assert len(queue(served)) == 2

    approved = served.ctx("review", flagged, candidate, "approve")["records"]
    assert ([record["status"] for record in approved], queue(served)) == (["verified"] * 2, [])
    repository.commit()
    assert served.call("review.settle", ids=[flagged, candidate], verdict="approve")["records"] == approved

    rejected = served.ctx("review", flagged, candidate, "reject", "--reason", "Not so")["records"]
    assert [(r["status"], r["governance"]["reason"]) for r in rejected] == [
        ("deprecated", "Not so"),
        ("obsolete", "Not so"),
    ]


def test_the_interactive_walk_saves_each_answer_and_ends_with_its_input(project, repository):
    stale(project, repository)
    _, skipped, unasked = (project.call("memory.learn", statement=s)["knowledgeId"] for s in "abc")
    done = project.run("review", "--interactive", stdin="what?\na\nr too vague\n\n")
    assert json.loads(done.stdout) == {"approved": 1, "rejected": 1, "left": 2}
    assert "src/pay.py changed" in done.stderr
    assert queue(project) == [(skipped, "candidate"), (unasked, "candidate")]
    assert project.call("memory.list", kind="knowledge", all=True)[1]["governance"]["reason"] == "too vague"


def test_concurrent_edits_wait_for_review_beside_the_other_version(project):
    key = project.call("memory.learn", statement="Ours")["knowledgeId"]
    note = project.call("note.add", message="Ours")["noteId"]
    project.start()
    project.stop()
    copies = {name: (project.store / name).read_text() for name in ("knowledge.json", "notes.json")}
    project.call("review.settle", ids=[key], verdict="approve")
    project.call("note.resolve", id=note)
    for name, old in copies.items():
        (project.store / name).write_text(old.replace("Ours", "Theirs"))
    items = project.call("review.list")["items"]
    assert [(item["kind"], item["reason"]) for item in items] == [
        ("note", "conflict"),
        ("knowledge", "conflict"),
    ]
    assert f"The other: [{key}] Ours" in project.text("review")
    project.call("review.settle", ids=[item["id"] for item in items], verdict="approve")
    assert queue(project) == []
