"""Runway's API, after the types in its SDK."""

from tests.support.providers.base import KEY, Provider, Reply, Task, image_from, require

GEN4_RATIOS = {"1280:720", "720:1280", "1104:832", "832:1104", "960:960", "1584:672"}
VEO_RATIOS = {"1280:720", "720:1280", "1920:1080", "1080:1920"}
# (model, mode): ratios, lengths, credits a second
MODELS = {
    ("gen4.5", "text"): ({"1280:720", "720:1280"}, range(2, 11), 12),
    ("gen4.5", "image"): (GEN4_RATIOS, range(2, 11), 12),
    ("gen4_turbo", "image"): (GEN4_RATIOS, range(2, 11), 5),
    **{("veo3.1", mode): (VEO_RATIOS, (4, 6, 8), 40) for mode in ("text", "image")},
    **{("veo3.1_fast", mode): (VEO_RATIOS, (4, 6, 8), 15) for mode in ("text", "image")},
}
SILENT_CREDITS = {"veo3.1": 20, "veo3.1_fast": 10}


class RunwayProvider(Provider):
    def variables(self):
        return {"NEUSE_GENERATORS": "runway", "RUNWAYML_BASE_URL": self.url, "RUNWAYML_API_SECRET": KEY}

    def routes(self):
        return {
            "POST /v1/(text|image)_to_video": self._create,
            "GET /v1/tasks/(.+)": self._retrieve,
            "DELETE /v1/tasks/(.+)": self._delete,
        }

    def _create(self, request, mode):
        return self.create(
            request,
            lambda: _read_order(request, mode),
            lambda task: {"id": task.id, "estimatedCost": {"credits": task.fields["credits"]}},
        )

    def _retrieve(self, request, task_id):
        task, state = self.poll(request, task_id)
        billed, free = {"credits": task.fields["credits"]}, {"credits": 0}
        reply = {
            "queued": {"status": "THROTTLED", "estimatedCost": billed},
            "running": {"status": "RUNNING", "progress": 0.3, "estimatedCost": billed},
            "nearly done": {"status": "RUNNING", "progress": 0.95, "estimatedCost": billed},
            "done": {"status": "SUCCEEDED", "output": [self.link(task)], "cost": billed},
            "unsafe": {"status": "FAILED", "failure": "Flagged", "failureCode": "SAFETY.INPUT.TEXT", "cost": billed},
            "broken": {"status": "FAILED", "failure": f"It broke for {KEY}", "failureCode": None, "cost": free},
            "cancelled": {"status": "CANCELLED", "cost": free if self.held == "queued" else billed},
        }[state]
        return {"id": task.id, "createdAt": "2027-01-01T00:00:00Z", **reply}

    def _delete(self, request, task_id):
        task = self.find(task_id)
        self.cancels.append(task)
        task.erased = self.finishing.is_set()
        task.ending = "cancelled"
        return Reply(status=204)


def _read_order(request, mode):
    body = request.json()
    require(request.headers.get("x-runway-version") == "2024-11-06", "X-Runway-Version is missing")
    require((body.get("model"), mode) in MODELS, "Invalid model")
    ratios, lengths, credits = MODELS[body["model"], mode]
    known = {"model", "promptText", "promptImage", "ratio", "duration", "seed"}
    require(
        set(body) <= known | ({"audio", "negativePrompt"} if body["model"] in SILENT_CREDITS else set()),
        "Unknown field",
    )
    credits = credits if body.get("audio", True) else SILENT_CREDITS[body["model"]]
    require(body.get("ratio") in ratios, "Invalid ratio")
    require(type(body.get("duration")) is int and body["duration"] in lengths, "Invalid duration")
    require(1 <= len(body.get("promptText", "").encode("utf-16-le")) // 2 <= 1000, "Invalid promptText")
    require(0 <= body.get("seed", 0) < 2**32, "Invalid seed")
    require(("promptImage" in body) == (mode == "image"), "Invalid promptImage")
    images = body.get("promptImage", [])
    uris = {"first": images} if isinstance(images, str) else {image["position"]: image["uri"] for image in images}
    require(all(uri.startswith("data:image/") and len(uri) <= 5 << 20 for uri in uris.values()), "Invalid image")
    require("last" not in uris or ("first" in uris and body["model"].startswith("veo")), "Invalid position")
    return Task(
        body["promptText"],
        body["duration"],
        tuple(map(int, body["ratio"].split(":"))),
        image_from(uris.get("first")),
        image_from(uris.get("last")),
        body.get("seed"),
        {
            "credits": credits * body["duration"],
            "sound": body.get("audio"),
            "negative_prompt": body.get("negativePrompt", ""),
        },
    )
