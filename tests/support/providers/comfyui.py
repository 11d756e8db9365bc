"""ComfyUI's HTTP routes, with replies in the form that version 0.3.64 gave on a CPU. It has no WebSocket.

It paints what the Wan workflows of `wan_workflow` ask for.
"""

import json
import tempfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.support.providers.base import KEY, Provider, Reply, Task, image_from, require


def node(kind, title="", **inputs):
    return {"inputs": inputs, "class_type": kind, "_meta": {"title": title or kind}}


def wan_workflow(images=0):
    """Return Wan's usual graph from text, from a first image, or from a first and a last."""
    latent = {"width": 832, "height": 480, "length": 81, "batch_size": 1}
    nodes = {
        "1": node("CheckpointLoaderSimple", ckpt_name="wan.safetensors"),
        "2": node("CLIPTextEncode", "Positive", text="a fox", clip=["1", 1]),
        "3": node("CLIPTextEncode", "Negative", text="blurred", clip=["1", 1]),
        "4": node("EmptyHunyuanLatentVideo", **latent),
        "5": node(
            "KSampler", model=["1", 0], seed=5, steps=20, positive=["2", 0], negative=["3", 0], latent_image=["4", 0]
        ),
        "6": node("VAEDecode", samples=["5", 0], vae=["1", 2]),
        "7": node("CreateVideo", images=["6", 0], fps=16),
        "8": node("SaveVideo", video=["7", 0], filename_prefix="video/ComfyUI", format="auto", codec="auto"),
        "9": node("PreviewImage", images=["6", 0]),
    }
    if images:
        kind = "WanFirstLastFrameToVideo" if images == 2 else "WanImageToVideo"
        nodes["4"] = node(kind, positive=["2", 0], negative=["3", 0], vae=["1", 2], start_image=["10", 0], **latent)
        nodes["5"]["inputs"] |= {"positive": ["4", 0], "negative": ["4", 1], "latent_image": ["4", 2]}
        nodes["10"] = node("LoadImage", image="mine.png")
    if images == 2:
        nodes["4"]["inputs"] |= {"end_image": ["11", 0], "clip_vision_end_image": ["12", 0]}
        nodes["11"] = node("LoadImage", image="my-end.png")
        nodes["12"] = node("CLIPVisionEncode", image=["11", 0], crop="none")
    return nodes


class ComfyUIProvider(Provider):
    """`folder` holds the workflow files. Erase a task to play a restart of the server."""

    def __init__(self):
        super().__init__()
        self.uploads = {}
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        for images, mode in enumerate(("t2v", "i2v", "flf2v")):
            self.save(f"wan2.2_{mode}", wan_workflow(images))

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self._folder.cleanup()

    def save(self, name, nodes):
        (self.folder / f"{name}.json").write_text(json.dumps(nodes))

    def variables(self):
        return {
            "NEUSE_GENERATORS": "comfyui",
            "NEUSE_COMFYUI_URL": self.url,
            "NEUSE_COMFYUI_API_KEY": KEY,
            "NEUSE_COMFYUI_WORKFLOWS": str(self.folder),
        }

    def routes(self):
        return {
            "POST /upload/image": self._upload,
            "POST /prompt": self._create,
            "GET /queue": self._queue,
            "POST /queue": lambda request: self._stop(request.json()["delete"], ("queued",)),
            "POST /interrupt": lambda request: self._stop([request.json()["prompt_id"]], ("running", "nearly done")),
            "GET /history/(.+)": self._history,
            "GET /view": self._view,
        }

    def _upload(self, request):
        self.uploads[name := f"upload ({len(self.uploads)}).png"] = request.form()["image"]  # it renames on a clash
        return {"name": name, "subfolder": "", "type": "input"}

    def _create(self, request):
        return self.create(
            request,
            lambda: self._read_order(request.json()["prompt"]),
            lambda task: {"prompt_id": task.id, "number": len(self.tasks), "node_errors": {}},
        )

    def _read_order(self, nodes):
        inputs = {name: node["inputs"] for name, node in nodes.items()}
        links = [value[0] for values in inputs.values() for value in values.values() if isinstance(value, list)]
        require(set(links) <= set(nodes), "A link leads nowhere", 500)
        if (weights := inputs["1"]["ckpt_name"]) != "wan.safetensors":
            fault = {"message": "Value not in list", "details": f"ckpt_name: '{weights}' not in ['wan.safetensors']"}
            error = {
                "type": "prompt_outputs_failed_validation",
                "message": "Prompt outputs failed validation",
                "details": "",
            }
            raise Reply(
                {"error": error, "node_errors": {"1": {"errors": [fault], "class_type": "CheckpointLoaderSimple"}}}, 400
            )
        latent = inputs["4"]
        require(latent["length"] % 4 == 1 and latent["width"] % 16 == latent["height"] % 16 == 0, "Off the grid")
        images = [image_from(self.uploads[inputs[name]["image"]]) for name in ("10", "11") if name in nodes]
        return Task(
            inputs["2"]["text"],
            (latent["length"] - 1) / inputs["7"]["fps"],
            (latent["width"], latent["height"]),
            *images,
            seed=inputs["5"]["seed"],
            fields={"nodes": nodes, "negative_prompt": inputs["3"]["text"]},
        )

    def _item(self, task):
        return [0, task.id, task.fields["nodes"], {}, ["8"]]

    def _queue(self, request):
        states = [(task, self.poll(request, task.id)[1]) for task in self.tasks if not task.erased]
        return {
            "queue_running": [self._item(task) for task, state in states if state in ("running", "nearly done")],
            "queue_pending": [self._item(task) for task, state in states if state == "queued"],
        }

    def _stop(self, ids, states):
        for task in self.tasks:
            if task.id in ids and self.state(task) in states:
                self.cancels.append(task)
                task.erased, task.ending = self.state(task) == "queued", "cancelled"
        return Reply()

    def _history(self, request, task_id):
        task = next((task for task in self.tasks if task.id == task_id and not task.erased), None)
        failure = {"node_id": "5", "node_type": "KSampler"}
        event = task and {
            "done": ["execution_success", {}],
            "cancelled": ["execution_interrupted", failure],
            "broken": ["execution_error", failure | {"exception_message": f"It broke for {KEY}\n"}],
        }.get(self.state(task))
        if not event:
            return {}
        done = event[0] == "execution_success"
        saved = {"filename": f"{task.id} &_00001_.mp4", "subfolder": "video", "type": "output"}
        status = {
            "status_str": "success" if done else "error",
            "completed": done,
            "messages": [["execution_start", {}], event],
        }
        outputs = {"8": {"images": [saved], "animated": [True]}} if done else {}
        return {task.id: {"prompt": self._item(task), "outputs": outputs, "status": status}}

    def _view(self, request):
        query = parse_qs(urlsplit(request.path).query)
        require((query["subfolder"], query["type"]) == (["video"], ["output"]), "Not found", 404)
        return self.content(request, self.find(query["filename"][0].removesuffix(" &_00001_.mp4")))
