"""Put one question to the user's agent CLI. The service runs this module, since it cannot import the hosts.

The call comes as JSON on stdin, and the answer goes to stdout. A failure is one line on stderr, which never
quotes the agent's output: that can echo a key or the conversation.
"""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from ctx_cli.hosts.core.extraction import AgentAnswer, AgentCommand, Invocation
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.folders import load_from_hosts
from ctx_runtime.base.errors import CtxError, Unavailable
from ctx_runtime.extraction.choice import AgentCli
from ctx_runtime.model.convert import from_json

AGENT_COMMANDS: dict[str, AgentCommand] = load_from_hosts("extraction", "COMMAND")

_STOP_SECONDS = 2


def ask(agent: AgentCli, instructions: str, text: str) -> AgentAnswer:
    machine, command = Machine.current(), AGENT_COMMANDS[agent.host]
    # Always the same folder, because hosts keep a list of the folders that they have run in.
    folder = machine.user_store.resolve() / "ctx-extraction"
    # Hosts attach the file that an `@path` in a prompt names. The text is JSON, where this means the same.
    text = text.replace("@", "\\u0040")
    with FileLock(f"{folder}.lock", mode=0o600):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        try:
            printed = _run(agent, command.invocation(machine, folder, instructions, text), machine, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            command.delete_traces(machine, folder)
    try:
        return command.answer(printed)
    except (ValueError, LookupError, TypeError):
        raise Unavailable(f"{agent.host} gave no answer; check that it is logged in and up to date") from None


def _run(agent: AgentCli, invocation: Invocation, machine: Machine, folder: Path) -> str:
    program = shutil.which(agent.program) or machine.which(AGENT_COMMANDS[agent.host].program)
    if program is None:
        raise Unavailable(f"{agent.program} is gone; run `ctx llm set {agent.host}` again")
    with subprocess.Popen(
        [program, *invocation.arguments, *(("--model", agent.model) if agent.model else ())],
        cwd=folder,
        env={**machine.environ, **invocation.environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        try:
            printed = process.communicate(invocation.stdin.encode(errors="replace"))[0]
        finally:
            # A launcher passes this signal on to the real program, which it cannot do with a kill.
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            finally:
                process.kill()
    if process.returncode:
        remedy = "check that it is logged in, up to date and has quota left"
        raise Unavailable(f"{agent.host} ended with status {process.returncode}; {remedy}")
    return printed.decode(errors="replace")


if __name__ == "__main__":
    # The service sends this when it stops or gives up waiting. Exiting by an exception runs the cleanup.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    call = json.load(sys.stdin)
    try:
        json.dump(ask(from_json(call["agent"], AgentCli), call["instructions"], call["text"]), sys.stdout)
    except (CtxError, OSError) as error:
        sys.exit(str(error))
