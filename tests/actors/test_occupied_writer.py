"""Hooks are answered while a long job holds the writer. The service runs in this process."""

import threading

import pytest
import trio

from ctx_actors.service import Service
from ctx_ipc.in_process import opened_store
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.store.store import Store
from hook_calls import Conversation
from memory_calls import key

MEMORY = "Invoice rounding uses half-even mode in the billing module"
PROMPT = "How does invoice rounding work in the billing module?"


@pytest.mark.parametrize(
    ("operation", "step"), [("project.reindex", "_catch_up"), ("forget.records", "_erase_lines")]
)
async def test_a_prompt_gets_its_memory_once_while_the_writer_is_held(project, monkeypatch, operation, step):
    project.verified(MEMORY)
    other = key(project.verified("The mascot is a purple heron"))
    arguments = {"ids": [other], "yes": True} if operation == "forget.records" else {}
    reached, released, original = threading.Event(), threading.Event(), getattr(Store, step)

    def held(*given):
        reached.set()
        released.wait()
        return original(*given)

    def prompts(*sessions):
        return [MEMORY in Conversation(project, session).prompt(PROMPT) for session in sessions]

    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    lock = WriterLock(project.layout)
    assert lock.acquire()
    with opened_store(project.layout, lock) as store:
        async with listener, trio.open_nursery() as nursery:
            await nursery.start((service := Service(store, listener, exits_when_idle=False)).run)
            monkeypatch.setattr(Store, step, held)
            async with trio.open_nursery() as job:
                job.start_soon(trio.to_thread.run_sync, lambda: project.call(operation, **arguments))
                try:
                    await trio.to_thread.run_sync(reached.wait)
                    assert await trio.to_thread.run_sync(prompts, "a", "b", "a") == [True, True, False]
                finally:
                    released.set()
            assert await trio.to_thread.run_sync(prompts, "a", "c") == [False, True]
            service.stopping.set()
