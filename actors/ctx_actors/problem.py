"""A failure that an actor keeps retrying, such as a full disk or a server that is down."""

import logging


class OngoingProblem:
    """Holds the message for the service's status, and logs it when it changes and not at every retry."""

    def __init__(self, log: logging.Logger, prefix: str = "") -> None:
        self._log, self._prefix = log, prefix
        self.message: str | None = None

    def report(self, cause: object) -> None:
        """None clears it."""
        message = None if cause is None else f"{self._prefix}{cause}"
        if message and message != self.message:
            self._log.warning("%s", message)
        self.message = message

    def clear(self) -> None:
        self.message = None
