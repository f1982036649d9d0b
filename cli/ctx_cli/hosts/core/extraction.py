"""`AgentCommand`: how to have a host's CLI answer one question as a plain model would."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ctx_cli.hosts.core.machine import Machine

# For a proxy, a private issuer of certificates, and a login that is kept in the system's keyring.
_COMMON_VARIABLES = (
    *(
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NO_PROXY",
        "http_proxy",
        "https_proxy",
        "all_proxy",
        "no_proxy",
    ),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("USER", "LOGNAME", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "COMSPEC"),
)


class Invocation(NamedTuple):
    arguments: list[str]
    stdin: str
    environment: Mapping[str, str] = {}


class AgentAnswer(NamedTuple):
    text: str
    # In and out together.
    tokens: int


class AgentCommand(ABC):
    """The `extraction.py` of a host folder subclasses this, and puts an instance in `COMMAND`.

    The conversation that the model reads is untrusted, and the call must not feed back into ctx. So a
    command runs no tool, hook or MCP server, and leaves no transcript.
    """

    program: str
    # The variables that choose its provider and log it in.
    login_variables: tuple[str, ...] = ()

    def variables(self, machine: Machine) -> Iterator[str]:
        """What the service must inherit for this command to reach its model."""
        yield from (*_COMMON_VARIABLES, *self.login_variables)

    @abstractmethod
    def invocation(self, machine: Machine, folder: Path, instructions: str, text: str) -> Invocation:
        """It will run in `folder`, which is empty, and in which this may write settings."""

    @abstractmethod
    def answer(self, printed: str) -> AgentAnswer:
        """Raises ValueError, LookupError or TypeError if the output holds no answer."""

    def delete_traces(self, machine: Machine, folder: Path) -> None:
        """Delete what the host has kept of calls in `folder`, if no flag stops it from keeping that."""
        return
