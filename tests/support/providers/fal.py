"""fal's queue, with each endpoint's input as its model page gives it."""

from typing import NamedTuple

from tests.support.providers.base import KEY, Provider, Reply, Task, image_from, require

TEXT, NUMBER, FLAG, LIST = str, int, bool, list
USUAL = {"16:9", "9:16", "1:1", "4:3", "3:4"}


class Family(NamedTuple):
    """A field is a type or a set of values. Those that begin with "!" are required."""

    common: dict
    endpoints: dict


FAMILIES = {
    "fal-ai/pika/v2.2": Family(
        {"!prompt": TEXT, "negative_prompt": TEXT, "seed": NUMBER, "resolution": {"720p", "1080p"}},
        {
            "text-to-video": {"duration": {5, 10}, "aspect_ratio": {"16:9", "9:16", "1:1", "4:5", "5:4", "3:2", "2:3"}},
            "image-to-video": {"duration": {5, 10}, "!image_url": TEXT},
            "pikaframes": {"!image_urls": LIST, "transitions": LIST},
        },
    ),
    "alibaba/wan-3.0": Family(
        {"prompt": TEXT, "resolution": {"480p", "720p", "1080p"}, "aspect_ratio": USUAL, "duration": set(range(2, 31))}
        | {"audio": FLAG, "seed": NUMBER},
        {
            "text-to-video": {},
            "image-to-video": {"!start_image_url": TEXT, "end_image_url": TEXT},
            "reference-to-video": {"reference_image_urls": LIST},
        },
    ),
    "kling/v4": Family(
        {"!prompt": TEXT, "duration": set(range(3, 31)), "resolution": {"720p", "1080p"}},
        {
            "text-to-video": {"aspect_ratio": {"16:9", "9:16", "1:1", "21:9"}},
            "image-to-video": {"!start_image_url": TEXT, "end_image_url": TEXT},
            "reference-to-video": {"start_image_url": TEXT, "end_image_url": TEXT, "image_urls": LIST}
            | {"aspect_ratio": {"16:9", "9:16", "1:1", "21:9"}},
        },
    ),
    "fal-ai/kling-video/v3/pro": Family(
        {"!prompt": TEXT, "duration": set(map(str, range(3, 16))), "generate_audio": FLAG, "negative_prompt": TEXT},
        {
            "text-to-video": {"aspect_ratio": {"16:9", "9:16", "1:1"}},
            "image-to-video": {"!start_image_url": TEXT, "end_image_url": TEXT},
        },
    ),
    "bytedance/seedance-2.5": Family(
        {"!prompt": TEXT, "resolution": {"480p", "720p", "1080p"}, "duration": set(map(str, range(4, 31)))}
        | {"generate_audio": FLAG},
        {
            "text-to-video": {"aspect_ratio": USUAL | {"21:9"}},
            "image-to-video": {"!image_url": TEXT, "end_image_url": TEXT, "aspect_ratio": {"auto"}},
            "reference-to-video": {"image_urls": LIST, "aspect_ratio": USUAL | {"21:9"}, "seed": NUMBER},
        },
    ),
    "minimax/h3": Family(
        {"!prompt": TEXT, "duration": set(range(5, 16)), "resolution": {"480P", "768P", "2K", "4K"}, "seed": NUMBER},
        {
            "text-to-video": {"aspect_ratio": USUAL | {"21:9"}},
            "image-to-video": {"image_url": TEXT, "end_image_url": TEXT},
            "reference-to-video": {"reference_image_urls": LIST, "aspect_ratio": USUAL | {"21:9"}},
        },
    ),
}


class FalProvider(Provider):
    """`result_faults` holds a status for each next read of a result, and `families` the models that it serves."""

    def __init__(self):
        super().__init__()
        self.result_faults = []
        self.links_url = self.url
        self.families = dict(FAMILIES)

    def variables(self):
        return {"NEUSE_GENERATORS": "fal,pika", "NEUSE_FAL_URL": self.url, "FAL_KEY": KEY}

    def authorized(self, request):
        return request.headers.get("authorization") == f"Key {KEY}"

    def routes(self):
        return {
            "POST /([^/]+/[^/]+)(.*)": self._create,
            "GET /.+/requests/(.+)/status": self._status,
            "PUT /.+/requests/(.+)/cancel": self._cancel,
            "GET /.+/requests/(.+)": self._result,
        }

    def _create(self, request, app, path):
        def reply(task):
            url = f"{self.links_url}/{app}/requests/{task.id}"
            return {
                "request_id": task.id,
                "response_url": url,
                "status_url": f"{url}/status",
                "cancel_url": f"{url}/cancel",
            }

        require(any(f"{name}/".startswith(f"{app}/") for name in self.families), "Application not found", 404)
        name, _, mode = f"{app}{path}".rpartition("/")
        if name not in self.families:  # the queue takes any path within an application
            return self.create(request, lambda: Task("", 0, (0, 0), fields={"missing": path}), reply)
        return self.create(request, lambda: _read_order(request.json(), self.families[name], mode), reply)

    def _status(self, request, task_id):
        _, state = self.poll(request, task_id)
        return {
            "queued": {"status": "IN_QUEUE", "queue_position": 2},
            "running": {"status": "IN_PROGRESS", "logs": None},
            "nearly done": {"status": "IN_PROGRESS", "logs": None},
            "broken": {"status": "COMPLETED", "error": f"It broke for {KEY}", "error_type": "runner_disconnected"},
            "cancelled": {"status": "COMPLETED", "error": "Request was cancelled", "error_type": "client_cancelled"},
        }.get(state, {"status": "COMPLETED", "logs": None})

    def _result(self, request, task_id):
        task = self.find(task_id)
        if self.result_faults:
            return Reply({"detail": "Internal Server Error"}, self.result_faults.pop(0))
        if "missing" in task.fields:
            return Reply({"detail": f"Path {task.fields['missing']} not found"}, 404)
        if task.ending == "unsafe":
            return Reply({"detail": [{"loc": ["body"], "msg": "Flagged", "type": "content_policy_violation"}]}, 422)
        return {"video": {"url": self.link(task), "content_type": "video/mp4"}}

    def _cancel(self, request, task_id):
        task = self.find(task_id)
        self.cancels.append(task)
        if self.finishing.is_set():
            return Reply({"status": "ALREADY_COMPLETED"}, 400)
        task.ending = "cancelled"
        return Reply({"status": "CANCELLATION_REQUESTED"}, 202)


def check_fields(body, schema):
    """Stricter than the providers, which may ignore a field that they do not know."""
    allowed = {name.lstrip("!"): kind for name, kind in schema.items()}
    require(
        {name[1:] for name in schema if name[0] == "!"} <= set(body) <= set(allowed), "Unknown or missing field", 422
    )
    for name, value in body.items():
        kind = allowed[name]
        require(value in kind if isinstance(kind, set) else type(value) is kind, f"Invalid {name}", 422)


def size_of(resolution, ratio, images):
    across, down = images[0].size if images else map(int, ratio.split(":"))
    return tuple(2 * round(int(resolution[:-1]) * part / min(across, down) / 2) for part in (across, down))


def _read_order(body, family, mode):
    schema = family.common | family.endpoints[mode]
    check_fields(body, schema)
    urls = [body[name] for name in ("image_url", "start_image_url", "end_image_url") if name in body]
    references, seconds = body.get("image_urls") or body.get("reference_image_urls", []), body.get("duration")
    if mode == "pikaframes":
        require(len(body["transitions"]) == len(references) - 1, "Invalid transitions", 422)
        urls, references, seconds = references, [], body["transitions"][0]["duration"]
    images = [image_from(url) for url in urls]
    fields = {
        "references": [image_from(url) for url in references],
        "negative_prompt": body.get("negative_prompt", ""),
        "sound": body.get("audio", body.get("generate_audio")),
        "takes_no_seed": "seed" not in schema,
    }
    size = size_of(body.get("resolution", "1080p"), body.get("aspect_ratio", "16:9"), images)
    return Task(body["prompt"], int(seconds), size, *images, seed=body.get("seed"), fields=fields)
