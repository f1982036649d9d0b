"""The bounded log of a long-running process."""

import logging
from logging.handlers import RotatingFileHandler

LOG_BYTES = 1024 * 1024


def log_to(path: str, level: int) -> None:
    handler = RotatingFileHandler(
        path, maxBytes=LOG_BYTES, backupCount=2, encoding="utf-8", errors="backslashreplace"
    )
    logging.basicConfig(
        level=level, format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler], force=True
    )
    # A full disk must not become a second failure.
    logging.raiseExceptions = False
