"""The `local` translator: plain sentences are read at once, and a language model in this process reads the rest."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TYPE_CHECKING

from neuse.errors import NotConfigured
from neuse.v1.media_pb2 import Progress
from neuse_common.models import alone_with_transformers
from neuse_common.models.checkpoints import ChatCheckpoint
from neuse_common.models.memory import release_freed_memory
from neuse_common.progress import Report
from neuse_orchestrator.translators import TranslatorSettings, can_run_a_model
from neuse_orchestrator.translators.built_in import EventTranslator
from neuse_orchestrator.translators.english.plain import is_short, read_plainly
from neuse_orchestrator.translators.events import Reading
from neuse_orchestrator.translators.local import answer_format
from neuse_orchestrator.translators.model_answer import Answer
from neuse_orchestrator.translators.model_request import Request, opening_messages, read_with_model
from neuse_orchestrator.translators.structure.passages import Structure

if TYPE_CHECKING:
    from neuse_orchestrator.translators.local.model import ChatModel

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"


class LanguageCheckpoint(ChatCheckpoint):
    noun = "language model"


class LocalTranslator(EventTranslator):
    def __init__(self) -> None:
        if not can_run_a_model():
            raise NotConfigured(
                'The local translator needs torch and transformers; install them with: pip install "neuse[language]"'
            )
        self.model = TranslatorSettings.load().translator_model or DEFAULT_MODEL
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="translator")
        self._chat: ChatModel | None = None

    async def read(self, structure: Structure, report: Report) -> Reading:
        if await asyncio.to_thread(is_short, structure):
            reading = await asyncio.to_thread(read_plainly, structure)
            if reading.events and not reading.doubts:
                return reading

        async def ask(request: Request) -> Answer:
            cancelled = threading.Event()
            try:
                return await asyncio.wrap_future(self._worker.submit(self._answer, request, report, cancelled))
            finally:
                cancelled.set()

        return await read_with_model(structure, self.model, ask)

    def _answer(self, request: Request, report: Report, cancelled: threading.Event) -> Answer:
        def stop_if_cancelled() -> None:
            if cancelled.is_set():
                raise CancelledError

        if not self._chat:
            checkpoint = LanguageCheckpoint.on_disk(self.model) or LanguageCheckpoint.download(
                self.model, report, stop_if_cancelled
            )
            report(Progress(stage="Loading the language model"))
            with alone_with_transformers():
                from neuse_orchestrator.translators.local.model import ChatModel

            self._chat = ChatModel(checkpoint, opening_messages(answer_format.written))
            release_freed_memory()
            report(Progress(stage="Reading the prompt"))
        text = self._chat.complete(request.text, answer_format.allowed(request), answer_format.likely(request))
        return answer_format.read(text, request)
