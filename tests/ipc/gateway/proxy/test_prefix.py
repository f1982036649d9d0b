"""Each request of a conversation begins with the one before, whatever happens in between."""

import json
import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from ctx_gateway.proxy.upstreams import AgentConnection, record_connection
from ctx_runtime.store import proxy_files
from ctx_runtime.store.home import home as user_folder
from ctx_runtime.store.proxy_files import Addition, Prefix, ProxyFiles
from gateways import running_gateway
from hosts.mock_model import ANSWER
from mock_upstream import mock_upstream
from projects import FIXTURES

MEMORY = "Invoice rounding uses half-even mode in the billing module"
PROMPT = "How does invoice rounding work in the billing module?"
OTHER = "The tapirdb replica listens on port 6543"
OTHER_PROMPT = "Which port does the tapirdb replica listen on?"
RULE, LATER_RULE = "Never push to the release branch", "Always write dates in ISO form"


@pytest.fixture
def upstream(project):
    project.start()
    with mock_upstream() as upstream:
        yield upstream


@contextmanager
def proxy_to(upstream, project):
    """A gateway, killed afterwards. It gives a function that posts a body, and returns what went upstream."""
    with running_gateway() as gateway:
        record_connection("bot", AgentConnection(upstream.url, gateway.port))

        def post(path, **body):
            headers = {"X-Ctx-Project": str(project.root)}
            response = gateway.http.post(f"/a/bot/v1/{path}", json=body, headers=headers)
            return upstream.received[-1].json, response.json()

        yield post


class Chat:
    def __init__(self, *messages):
        self.messages, self.sent = list(messages), {"messages": []}

    def say(self, post, prompt, *, keeps_prefix=True):
        """The newest message, as the provider got it."""
        self.messages.append({"role": "user", "content": prompt})
        before, (self.sent, _) = self.sent, post("messages", system="Be brief", messages=self.messages)
        self.messages.append({"role": "assistant", "content": ANSWER})
        if keeps_prefix and before["messages"]:
            assert self.sent["system"] == before["system"]
            assert self.sent["messages"][: len(before["messages"])] == before["messages"]
        return self.sent["messages"][-1]["content"]


def rule(project, text):
    return project.ctx("remember", text, "--type", "rule")["knowledgeId"]


def holders(text):
    files = (path for path in Path(user_folder()).rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_a_restart_an_edit_and_a_new_rule_leave_the_prefix_as_it_was(project, upstream):
    memory, first_rule, chat = project.verified(MEMORY), rule(project, RULE), Chat()
    project.verified(OTHER)
    with proxy_to(upstream, project) as post:
        assert MEMORY in chat.say(post, PROMPT) and RULE in chat.sent["system"]
    with proxy_to(upstream, project) as post:
        assert chat.say(post, f"Again: {PROMPT}") == f"Again: {PROMPT}"
        project.ctx("edit", memory["knowledgeId"], "Invoices are rounded up")
        later_rule = rule(project, LATER_RULE)
        assert LATER_RULE in chat.say(post, "Thanks")
    with proxy_to(upstream, project) as post:
        newest = chat.say(post, OTHER_PROMPT)
        assert OTHER in newest and LATER_RULE not in newest
        for key in (first_rule, later_rule):
            project.ctx("knowledge", "deprecate", key, "--reason", "done")
        assert "no longer hold" in chat.say(post, "Go on")
        assert chat.say(post, "Bye") == "Bye"


def test_a_service_that_hangs_adds_nothing_then_or_later(project, upstream):
    project.verified(MEMORY), project.verified(OTHER), rule(project, RULE)
    chat, pid = Chat(), project.lease()["pid"]
    with proxy_to(upstream, project) as post:
        assert MEMORY in chat.say(post, PROMPT)
        os.kill(pid, signal.SIGSTOP)
        try:
            assert chat.say(post, OTHER_PROMPT) == OTHER_PROMPT
        finally:
            os.kill(pid, signal.SIGCONT)
        chat.say(post, "Thanks")


def test_a_conversation_that_began_elsewhere_gets_its_rules_in_the_newest_message(project, upstream):
    rule(project, RULE)
    chat = Chat({"role": "user", "content": "Hello"}, {"role": "assistant", "content": ANSWER})
    with proxy_to(upstream, project) as post:
        assert RULE in chat.say(post, "Go on") and chat.sent["system"] == "Be brief"
        assert chat.say(post, "Thanks") == "Thanks"


def test_a_later_conversation_with_the_same_words_does_not_disturb_it(project, upstream):
    first, second = Chat(), Chat()
    with proxy_to(upstream, project) as post:
        first.say(post, PROMPT), first.say(post, "Thanks")
        project.verified(MEMORY), rule(project, RULE)
        assert MEMORY in second.say(post, PROMPT)
        first.say(post, "Bye"), second.say(post, "Thanks"), first.say(post, "Go"), second.say(post, "Bye")


def test_a_conversation_that_the_provider_keeps_has_the_same_instructions(project, upstream):
    rule(project, RULE)
    with proxy_to(upstream, project) as post:
        first, reply = post("responses", input="Hello", instructions="Be brief")
    rule(project, LATER_RULE)
    with proxy_to(upstream, project) as post:
        second, _ = post("responses", input="Go", instructions="Be brief", previous_response_id=reply["id"])
    assert RULE in first["instructions"] == second["instructions"] and LATER_RULE in second["input"]


@pytest.mark.parametrize("scope", ["project", "user"])
def test_forgetting_erases_its_addition_and_leaves_the_others(project, upstream, scope):
    project.verified(MEMORY)
    key, chat = project.ctx("remember", OTHER, "--scope", scope)["knowledgeId"], Chat()
    with proxy_to(upstream, project) as post:
        first = chat.say(post, PROMPT)
        assert MEMORY in first and OTHER in chat.say(post, OTHER_PROMPT)
    assert project.ctx("forget", key, "--yes")["status"] == "purged"
    assert holders(OTHER) == holders(PROMPT) == []
    with proxy_to(upstream, project) as post:
        chat.say(post, "Thanks", keeps_prefix=False)
    assert OTHER not in json.dumps(chat.sent) and chat.sent["messages"][0]["content"] == first


def test_deleting_a_session_and_purging_the_project_erase_what_was_added(project):
    saved = ProxyFiles(str(project.root))
    digest, fact = Addition("Asked: fix it", ("digest-0123",)), Addition(MEMORY, ("know-0123",))
    saved.save_addition(digest), saved.save_addition(fact)
    turn = {"session": "one", "id": "1", "at": "2026-08-01T09:30:00Z", "role": "user", "text": "Fix it"}
    (path := project.root / "turns.jsonl").write_text(json.dumps(turn))
    project.ctx("sessions", "import", str(path))
    project.ctx("sessions", "delete", "one")
    assert (saved.addition(digest.name), saved.addition(fact.name)) == (None, fact)
    project.ctx("purge", "--confirm", project.ctx("purge", "--plan")["confirmToken"])
    assert holders(MEMORY) == []


def test_the_files_that_have_gone_unused_longest_make_room(project, monkeypatch):
    monkeypatch.setattr(proxy_files, "_MOST_FILES", 2)
    saved = ProxyFiles(str(project.root))
    for age, name in enumerate(("aa", "bb"), 1):
        saved.save_prefix(name, Prefix(name))
        os.utime(Path(saved.folder, "prefixes", name), (age, age))
    saved.prefix("aa")
    saved.save_prefix("00", Prefix("00"))
    assert [saved.prefix(name) for name in ("aa", "bb", "00")] == [Prefix("aa"), None, Prefix("00")]


def test_files_of_the_first_format_are_read(project):
    saved = ProxyFiles(str(project.root))
    shutil.copytree(FIXTURES / "proxy-1", saved.folder)
    prefix = saved.prefix("a" * 32)
    assert saved.addition(prefix.system).text == RULE
    assert saved.addition(prefix.added["a" * 32][0]) == Addition(MEMORY, ("know-0123",))
