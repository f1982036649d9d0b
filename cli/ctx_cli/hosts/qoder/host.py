"""Qoder keeps its hooks and MCP servers in one `settings.json`."""

from ctx_cli.hosts.core.host import Host
from ctx_cli.hosts.qoder.hook import ADAPTER


class QoderHost(Host):
    name = "qoder"
    title = "Qoder"
    adapter = ADAPTER
    folder = ".qoder"
    rank = 5
    programs = ("qodercli", "qoder")

    rule_files = ("AGENTS.md", "/.qoder/rules/**/*.md")


HOST = QoderHost()
