"""Gemini CLI as the extraction model. No flag stops its transcript, so that is deleted afterwards."""

import json
import shutil
from pathlib import Path

from ctx_cli.hosts.core.extraction import AgentAnswer, AgentCommand, Invocation
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.gemini.host import HOST

_SETTINGS = {"hooksConfig": {"enabled": False}, "tools": {"core": []}, "skills": {"enabled": False}}


class GeminiCommand(AgentCommand):
    program = "gemini"
    login_variables = (
        *("GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        *("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
        *("GOOGLE_GENAI_USE_GCA", "GOOGLE_APPLICATION_CREDENTIALS"),
    )

    def invocation(self, machine: Machine, folder: Path, instructions: str, text: str) -> Invocation:
        (folder / HOST.folder).mkdir()
        (folder / HOST.folder / "settings.json").write_text(json.dumps(_SETTINGS), encoding="utf-8")
        (prompt := folder / "instructions.md").write_text(instructions, encoding="utf-8")
        environment = {
            # It reads a folder's settings only if it trusts the folder.
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_SYSTEM_MD": str(prompt),
            # It would otherwise run in a child process, which ending it would leave behind.
            "GEMINI_CLI_NO_RELAUNCH": "true",
            # The report of a failed call holds the conversation.
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder)),
        }
        arguments = [
            "-e",
            "none",
            "--allowed-mcp-server-names",
            "none",
            "-o",
            "json",
            "-p",
            "Answer in JSON.",
        ]
        return Invocation(arguments, text, environment)

    def answer(self, printed: str) -> AgentAnswer:
        result = json.loads(printed)
        models = result["stats"]["models"].values()
        return AgentAnswer(result["response"], sum(model["tokens"]["total"] for model in models))

    def delete_traces(self, machine: Machine, folder: Path) -> None:
        for marker in list(HOST.user_folder(machine).glob("tmp/*/.project_root")):
            if Path(marker.read_text(encoding="utf-8", errors="replace").strip()) == folder:
                shutil.rmtree(marker.parent)


COMMAND = GeminiCommand()
