"""The help of `ctx hook`. A host's call goes from the entry point straight to `hosts.hooks.process`."""

import asyncclick as click

from ctx_cli.declare import AGENTS, Styled
from ctx_cli.hosts.hooks import process
from ctx_cli.hosts.registry import HOSTS
from ctx_ipc.host_event import EVENTS

command = Styled(
    "hook",
    help="Answer an event of an agent host. The host runs this, with its own JSON on stdin.\n\n"
    f"HOST is one of {', '.join(host.adapter.name for host in HOSTS.values())}. "
    f"EVENT is one of {', '.join(EVENTS)}. It always exits with 0.",
    example="ctx hook claude-code session-start",
    section=AGENTS,
    params=[click.Argument(["host"]), click.Argument(["event"])],
    callback=lambda host, event: process.run([host, event]),
)
