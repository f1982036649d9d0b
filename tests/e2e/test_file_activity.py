from namespaces import needs_namespaces
from projects import eventually


def compiled(project, **options):
    return project.call("manifest.compile", **options)["text"]


def test_it_is_off_by_default_and_the_switch_acts_at_once_and_outlasts_the_service(served, repository):
    status = served.ctx("filesystem", "status")
    assert (status["filesystemEventsEnabled"], status["watcher"]["mode"]) == (False, "off")
    assert served.ctx("filesystem", "enable")["watcher"]["mode"] == "native"
    repository.write({"src/pay.py": "edited\n"})
    eventually(lambda: "modified src/pay.py" in compiled(served))
    assert compiled(served, activityLimit=0) == ""

    served.stop()
    served.start()
    repository.write({"src/after_restart.py": ""})
    eventually(lambda: "created src/after_restart.py" in compiled(served))
    assert served.ctx("filesystem", "disable")["watcher"]["mode"] == "off"


def test_neither_protected_paths_nor_contents_reach_the_journal(served, repository):
    repository.write({".contextignored": "!.env\n!node_modules/\n!secrets/\n!*\n"})
    served.ctx("filesystem", "enable")
    protected = [".env", "a/node_modules/x.js", "secrets/db.txt"]
    repository.write(dict.fromkeys([*protected, "src/tokenizer.py"], "what the file says"))
    eventually(lambda: "src/tokenizer.py" in compiled(served))
    saved = served.call("context.checkpoint", relatedFiles=[*protected, "src/tokenizer.py"])
    assert saved["ignoredFiles"] == protected
    served.call("note.add", message="Seen", relatedFiles=protected)
    served.verified("Claim", paths=protected, evidence=["src/tokenizer.py"])
    served.stop()
    journal = served.journal_bytes().decode()
    assert "src/tokenizer.py" in journal
    assert [text for text in (*protected, "what the file says") if text in journal] == []


def test_a_commit_shows_in_the_activity(served, repository):
    commit = repository.commit()
    eventually(lambda: f"commit: main at {commit[:10]}" in served.text("activity", "--files"))


@needs_namespaces
def test_status_says_so_when_it_has_to_poll(project, repository):
    project.ctx("filesystem", "enable")
    lower = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'
    project.ctx("runtime", "start", wrapper=["unshare", "--map-root-user", "sh", "-c", lower, "sh"])
    for command in ("runtime", "filesystem"):
        assert "fs.inotify.max_user_watches" in project.text(command, "status")
    repository.write({"src/pay.py": "edited\n"})
    eventually(lambda: "modified src/pay.py" in compiled(project))
