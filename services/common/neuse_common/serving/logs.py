"""One JSON object a line on stderr, from neuse and from its libraries alike."""

from __future__ import annotations

import json
import logging
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import Processor

from neuse_common.redaction import redact
from neuse_common.settings import Settings

MAX_FILE_BYTES = 10 << 20


def configure_logs(stderr_file: Path | None = None) -> None:
    """Call this before importing the services. If stderr is a file, name it, and its size is kept bounded."""
    level = logging.getLevelNamesMapping()[Settings.load().log_level.upper()]
    fields: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer(_redacted_json)
    writer = _Writer(stderr_file)
    structlog.configure(
        processors=[*fields, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: writer,
    )

    handler = logging.StreamHandler(writer)
    handler.terminator = ""
    handler.setLevel(level)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=[structlog.stdlib.add_logger_name, *fields])
    )
    # Below a warning, HTTP libraries log requests, and with them users' prompts.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.setLoggerClass(_LibraryLogger)
    logging.captureWarnings(True)
    log = structlog.get_logger()
    sys.excepthook = lambda *failure: log.error("the process failed", exc_info=failure)
    threading.excepthook = lambda failure: log.error("a thread failed", exc_info=failure.exc_value)


def _redacted_json(event: Any, **options: Any) -> str:
    return redact(json.dumps(event, **options))


class _LibraryLogger(logging.Logger):
    """Sends every record to the root handler. DBOS, torch and transformers attach plain-text handlers of their own."""

    def callHandlers(self, record: logging.LogRecord) -> None:
        logging.root.callHandlers(record)


class _Writer:
    def __init__(self, stderr_file: Path | None) -> None:
        self._file = stderr_file
        self._lock = threading.RLock()

    def write(self, line: str) -> None:
        with self._lock, suppress(OSError):  # a full disk or a closed pipe must not fail the call being logged
            if self._file and os.fstat(2).st_size > MAX_FILE_BYTES:
                self._rotate(self._file)
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = write

    @staticmethod
    def _rotate(path: Path) -> None:
        with suppress(FileNotFoundError):
            path.replace(path.with_suffix(f".previous{path.suffix}"))
        with path.open("wb") as file:
            for descriptor in (1, 2):  # native libraries write to these directly
                os.dup2(file.fileno(), descriptor)
