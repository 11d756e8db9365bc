"""Pika 2.2 on fal's queue, after its model pages."""

from tests.support.providers.base import KEY, Provider, Reply, Task, image_from, require

COMMON = {"prompt", "negative_prompt", "seed", "resolution"}
FIELDS = {
    "text-to-video": COMMON | {"aspect_ratio", "duration"},
    "image-to-video": COMMON | {"image_url", "duration"},
    "pikaframes": COMMON | {"image_urls", "transitions"},
}
RATIOS = ("16:9", "9:16", "1:1", "4:5", "5:4", "3:2", "2:3")


class FalProvider(Provider):
    """`result_faults` holds a status for each next read of a result."""

    def __init__(self):
        super().__init__()
        self.result_faults = []
        self.links_url = self.url

    def variables(self):
        return {"NEUSE_GENERATORS": "pika", "NEUSE_FAL_URL": self.url, "FAL_KEY": KEY}

    def authorized(self, request):
        return request.headers.get("authorization") == f"Key {KEY}"

    def routes(self):
        return {
            "POST /fal-ai/pika/v2.2/(text-to-video|image-to-video|pikaframes)": self._create,
            "GET /fal-ai/pika/requests/(.+)/status": self._status,
            "PUT /fal-ai/pika/requests/(.+)/cancel": self._cancel,
            "GET /fal-ai/pika/requests/(.+)": self._result,
        }

    def _create(self, request, mode):
        def reply(task):
            url = f"{self.links_url}/fal-ai/pika/requests/{task.id}"
            return {
                "request_id": task.id,
                "response_url": url,
                "status_url": f"{url}/status",
                "cancel_url": f"{url}/cancel",
            }

        return self.create(request, lambda: _read_order(request.json(), mode), reply)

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


def _read_order(body, mode):
    require(set(body) <= FIELDS[mode] and body.get("prompt"), "Unknown or missing field", 422)
    require(body.get("resolution", "720p") in ("720p", "1080p"), "Invalid resolution", 422)
    require(body.get("aspect_ratio", "16:9") in RATIOS, "Invalid aspect_ratio", 422)
    require(body.get("duration", 5) in (5, 10), "Invalid duration", 422)
    urls = {"image-to-video": [body.get("image_url")], "pikaframes": body.get("image_urls")}.get(mode, [])
    require(all(urls) and (mode != "pikaframes" or 2 <= len(urls) <= 5), "Invalid images", 422)
    transitions = body.get("transitions", [body])
    require(mode != "pikaframes" or len(transitions) == len(urls) - 1, "Invalid transitions", 422)
    images = [image_from(url) for url in urls]
    across, down = images[0].size if images else map(int, body.get("aspect_ratio", "16:9").split(":"))
    side = int(body.get("resolution", "720p")[:-1])
    size = tuple(side * part // min(across, down) for part in (across, down))
    return Task(body["prompt"], transitions[0].get("duration", 5), size, *images, seed=body.get("seed"))
