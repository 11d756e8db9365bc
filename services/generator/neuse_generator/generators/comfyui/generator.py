"""The `comfyui` generator: each of the operator's workflow files is a model, run through ComfyUI's queue."""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from neuse.errors import NotConfigured, Unavailable
from neuse_common.http import access
from neuse_common.settings import EnvironmentSettings
from neuse_generator.generators import providers
from neuse_generator.generators.comfyui.graph import Graph
from neuse_generator.generators.comfyui.progress import ProgressListener
from neuse_generator.generators.comfyui.workflow import Workflow
from neuse_generator.plugin import Failed, Finished, HostedGenerator, Model, Running, Shot, State
from neuse_generator.settings import Dollars, Names

INTERRUPT_SECONDS = 10  # to wait for a cancel, which takes effect at the end of a step
MODE_SUFFIX = re.compile(r"[-_. ](t2v|i2v|flf2v)$", re.IGNORECASE)  # files that differ only in this are one model


class ComfyUISettings(EnvironmentSettings):
    comfyui_workflows: Names = ()  # files, or folders of them
    comfyui_dollars_per_second: Dollars = 0


class ComfyUI(HostedGenerator):
    def __init__(self) -> None:
        self._settings = ComfyUISettings.load()
        self._url = access.base_url("NEUSE_COMFYUI_URL") or "http://127.0.0.1:8188"
        key = access.optional_key("NEUSE_COMFYUI_API_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client: httpx2.AsyncClient = providers.http_client(httpx2, self._headers)
        self._progress = ProgressListener(self._url, self._headers)
        self.reload_models()

    @property
    def paid(self) -> bool:
        return bool(self._settings.comfyui_dollars_per_second)

    def reload_models(self) -> None:
        workflows, faults = {}, {}
        for name, paths in _files_by_model(self._settings.comfyui_workflows).items():
            try:
                workflows[name] = [Workflow(path) for path in paths]
            except NotConfigured as fault:
                faults[name] = str(fault)
        self._workflows, self.unavailable = workflows, faults
        self.models = [self._model(name, group) for name, group in workflows.items()]

    async def create(self, shot: Shot) -> str:
        workflow = _workflow_for(self._workflows[shot.model], len(shot.pngs))
        assert workflow is not None, "orders are checked against the model"
        frames, references = [[await self._upload(png) for png in pngs] for pngs in (shot.pngs, shot.references)]
        graph, client = workflow.filled(shot, frames, references), uuid.uuid4().hex
        reply = await self._client.post(f"{self._url}/prompt", json={"prompt": graph.nodes, "client_id": client})
        if reply.status_code == 400 and "node_errors" in reply.text:
            raise NotConfigured(f"ComfyUI refused the workflow {workflow.name}: {_refusal(graph, reply.json())}.")
        return json.dumps(
            {"id": reply.raise_for_status().json()["prompt_id"], "client": client, "output": workflow.output}
        )

    async def poll(self, reference: str) -> State:
        task = json.loads(reference)
        # The queue comes first, since a task moves from there to the history in one step.
        queue = await self._get("queue")
        if _holds(queue["queue_pending"], task["id"]):
            return Running(queued=True)
        if _holds(queue["queue_running"], task["id"]):
            return Running(self._progress.share_done(task["client"]))
        self._progress.forget(task["client"])
        record = (await self._get(f"history/{quote(task['id'], safe='')}")).get(task["id"])
        if record is None:
            return Failed("the server was restarted, or the task was removed from its queue", worth_retrying=True)
        return self._ending(record, task["output"])

    async def cancel(self, reference: str, state: Running) -> bool:
        task = json.loads(reference)["id"]
        (await self._client.post(f"{self._url}/queue", json={"delete": [task]})).raise_for_status()
        # Older servers ignore the id, and interrupt whatever is running.
        if await self._is_running(task):
            (await self._client.post(f"{self._url}/interrupt", json={"prompt_id": task})).raise_for_status()
        with suppress(TimeoutError):
            async with asyncio.timeout(INTERRUPT_SECONDS):
                while await self._is_running(task):
                    await asyncio.sleep(0.25)
        return True

    async def _is_running(self, task: str) -> bool:
        return _holds((await self._get("queue"))["queue_running"], task)

    def _ending(self, record: Mapping[str, Any], output: str) -> State:
        graph, events = Graph(record["prompt"][2]), dict(record["status"]["messages"])
        if "execution_interrupted" in events:
            return Failed("", cancelled=True)
        if error := events.get("execution_error"):
            return Failed(f"{graph.label(error['node_id'])} failed: {error['exception_message']}")
        # Each kind of node lists its files under a key of its own, such as "images" or "gifs".
        listed = [
            item for items in record["outputs"].get(output, {}).values() if isinstance(items, list) for item in items
        ]
        files = [item for item in listed if isinstance(item, dict) and "filename" in item]
        if not files:
            return Failed(f"{graph.label(output)} saved no file")
        place = {name: files[0].get(name, "") for name in ("filename", "subfolder", "type")}
        return Finished(providers.download(str(httpx2.URL(f"{self._url}/view", params=place)), self._headers))

    def _model(self, name: str, workflows: Sequence[Workflow]) -> Model:
        from_text, from_image, to_image = (_workflow_for(workflows, frame_count) for frame_count in range(3))
        shortest = min(workflows, key=lambda workflow: workflow.lengths()[-1])
        return Model(
            name,
            shortest.lengths(),
            dict.fromkeys(shortest.sizes(), self._settings.comfyui_dollars_per_second),
            text_to_video=from_text is not None,
            image_to_video=from_image is not None,
            last_frame=to_image is not None,
            negative_prompt=all(workflow.negative for workflow in workflows),
            max_references=min(len(workflow.references) for workflow in workflows),
            references_with_frames=True,
        )

    async def _get(self, path: str) -> Any:
        return (await self._client.get(f"{self._url}/{path}")).raise_for_status().json()

    async def _upload(self, png: bytes) -> str:
        """Upload an image and return its name there. Names are content hashes, so no other file is overwritten."""
        image = (f"neuse-{hashlib.sha256(png).hexdigest()[:32]}.png", png, "image/png")
        try:
            reply = await self._client.post(f"{self._url}/upload/image", files={"image": image})
            return str(reply.raise_for_status().json()["name"])
        except (httpx2.HTTPError, ValueError, KeyError) as error:
            if isinstance(error, httpx2.ConnectError) or providers.status_of(error) in (401, 403, 429):
                raise
            raise Unavailable(f"An image could not be uploaded to comfyui ({providers.describe(error)}).") from None


def _files_by_model(entries: Sequence[str]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for entry in (Path(entry).expanduser() for entry in entries):
        for path in sorted(entry.glob("[!.]*.json")) if entry.is_dir() else [entry]:
            files.setdefault(MODE_SUFFIX.sub("", path.stem), []).append(path)
    if not files:
        raise NotConfigured(
            "The comfyui generator needs a workflow; save one with Export (API), "
            "and name the file or its folder in NEUSE_COMFYUI_WORKFLOWS."
        )
    return files


def _workflow_for(workflows: Sequence[Workflow], frame_count: int) -> Workflow | None:
    """Return the workflow that takes this many keyframes. One that takes two also serves for one, if no other does."""
    by_count = {bool(workflow.image) + bool(workflow.last_image): workflow for workflow in reversed(workflows)}
    return by_count.get(frame_count) or (by_count.get(2) if frame_count == 1 else None)


def _holds(queue: Sequence[Sequence[object]], task: str) -> bool:
    return any(item[1] == task for item in queue)


def _refusal(graph: Graph, reply: Mapping[str, Any]) -> str:
    faults = [
        f"{graph.label(node)}: {error['message']} ({error['details']})"
        for node, found in reply["node_errors"].items()
        for error in found["errors"]
    ]
    return providers.quoted("; ".join(faults) or f"{reply['error']['message']} ({reply['error']['details']})")
