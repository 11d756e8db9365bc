"""`/v1/videos` as vLLM-Omni documents it, and as SGLang's source serves it."""

from tests.support.providers.base import KEY, Provider, Reply, Task, image_from, require

FIELDS = {"prompt", "model", "seconds", "size", "fps", "num_frames", "seed", "negative_prompt", "input_reference"}


class VllmProvider(Provider):
    def variables(self):
        return {
            "NEUSE_GENERATORS": "videos-api",
            "NEUSE_VIDEOS_API_URL": f"{self.url}/v1",
            "NEUSE_VIDEOS_API_KEY": KEY,
            "NEUSE_VIDEOS_API_DOLLARS_PER_SECOND": "0.01",
        }

    def routes(self):
        return {
            "POST /v1/videos": self._create,
            "GET /v1/videos/(.+)/content": lambda request, task_id: self.redirect(self.find(task_id)),
            "GET /v1/videos/(.+)": self._retrieve,
            "DELETE /v1/videos/(.+)": self._delete,
        }

    def fields(self, request):
        require(request.headers["content-type"].startswith("multipart/form-data"), "prompt: Field required", 422)
        return request.form()

    def _create(self, request):
        fields = self.fields(request)
        return self.create(request, lambda: _read_order(fields), lambda task: {"id": task.id, "status": "queued"})

    def _retrieve(self, request, task_id):
        task, state = self.poll(request, task_id)
        job = {
            "queued": {"status": "queued", "progress": 0},
            "running": {"status": "in_progress", "progress": 30},
            "nearly done": {"status": "in_progress", "progress": 95},
            "done": {"status": "completed", "progress": 100},
            "unsafe": {"status": "failed", "error": {"code": "moderation_blocked", "message": "Flagged"}},
            "broken": {"status": "failed", "error": {"code": 500, "message": f"It broke for {KEY}"}},
            "cancelled": {"status": "deleted"},
        }[state]
        return Reply({"id": task.id, "object": "video", **job}, 500 if state == "broken" else 200)

    def _delete(self, request, task_id):
        task = self.find(task_id)
        self.cancels.append(task)
        task.erased = True
        return {"id": task.id, "deleted": True}


class SglangProvider(VllmProvider):
    def fields(self, request):
        if not request.headers["content-type"].startswith("multipart/form-data"):
            return request.json()
        require("input_reference" in request.form(), "input_reference file is required")
        return request.form()


def _read_order(fields):
    require(set(fields) <= FIELDS and fields.get("prompt"), "Unknown or missing field")
    return Task(
        fields["prompt"],
        (int(fields.get("num_frames", 1)) - 1) / int(fields["fps"]),
        tuple(map(int, fields["size"].split("x"))),
        image_from(fields.get("input_reference")),
        seed=int(fields["seed"]) if "seed" in fields else None,
        fields={"negative_prompt": fields.get("negative_prompt", "")},
    )
