"""The interface between the service and the actor of an optional feature.

`ctx_runtime.base.features` lists the actors. The service runs each one whether or not its feature is on,
so switching a feature needs no restart: the actor notices the setting in `poll`, and idles while it is off.
"""

import logging
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from typing import ClassVar

import trio
from attrs import frozen

from ctx_actors.dispatcher import Dispatcher
from ctx_actors.mailbox import Latest
from ctx_actors.problem import OngoingProblem
from ctx_actors.rate_limiter import LimiterInputs
from ctx_runtime.base.settings import SETTINGS
from ctx_runtime.model.convert import Json
from ctx_runtime.store import home
from ctx_runtime.store.project import Project

# Answers a request that is addressed to the service itself, and is not an operation on the store.
Control = Callable[[Json], Awaitable[Json]]

_SHORTEST_POLL, _LONGEST_POLL, _SLEEP_PER_SECOND_OF_WORK = 1.0, 30, 20


@frozen
class ServiceContext:
    """What a feature may use of the service."""

    project: Project
    dispatcher: Dispatcher
    inputs: LimiterInputs
    # The main worktree, and the linked ones from which a request came lately.
    worktrees: Latest[frozenset[str]]
    # Puts off the exit of an idle service.
    note_use: Callable[[], None]
    # When a client last connected or sent a request, by `time.monotonic`.
    last_request_at: Callable[[], float]

    @property
    def is_user_service(self) -> bool:
        return home.is_user_store(self.project.layout.root)


class FeatureActor:
    """A subclass gives `name` and `run`, and overrides what else it needs.

    The instance outlives restarts of `run`, so state that must survive a failure belongs on it. The
    service calls the synchronous methods on the event loop, unsupervised: they must be quick and not raise.
    """

    name: ClassVar[str]
    user_service_only: ClassVar[bool] = False
    # The key under which the service's status gives `problem`, besides listing it among the warnings.
    problem_key: ClassVar[str | None] = None
    problem_prefix: ClassVar[str] = ""

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        self.service, self.project, self.dispatcher = service, service.project, service.dispatcher
        self.problem = OngoingProblem(logging.getLogger(type(self).__module__), self.problem_prefix)
        self.controls: dict[str, Control] = {}
        self._setting = setting

    @abstractmethod
    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        """Work until cancelled. An expected failure goes into `problem`; any other, to the supervisor."""

    def is_enabled(self) -> bool:
        return self._setting is None or self.project.config.load()[SETTINGS[self._setting]]

    def is_busy(self) -> bool:
        """Whether work is under way that an idle service must not exit on."""
        return False

    def status(self) -> Json:
        """The feature's keys in the service's status."""
        return {self.problem_key: self.problem.message} if self.problem_key else {}

    def poll(self) -> None:
        """Read the configuration. Called before `run`, every few seconds, and on a reload."""

    def after_write(self) -> None:
        """Called when a client's write has been answered."""

    async def wait_configured(self) -> None:
        """Return once `run` has acted on what `poll` last read. A reload waits for this."""


def poll_delay(seconds_of_work: float) -> float:
    """The pause between scans of a folder. It grows with their cost, which bounds their share of the time."""
    return min(max(_SLEEP_PER_SECOND_OF_WORK * seconds_of_work, _SHORTEST_POLL), _LONGEST_POLL)
