"""Pika's own API, after transcripts of its documents. It cannot cancel, and takes images only by URL."""

import re

from tests.support.providers.base import KEY, Provider, Reply, Task, image_from, require
from tests.support.providers.fal import check_fields, size_of

COMMON = {"prompt": str, "negative_prompt": str, "seed": int, "resolution": {"720p", "1080p"}}
SCHEMAS = {
    "pika-2.5/text-to-video": {"duration_s": {5, 10}, "aspect_ratio": {"5:2", "16:9", "4:3", "1:1", "4:5", "9:16"}},
    "pika-2.5/image-to-video": {"duration_s": {5, 10}, "!image": str},
    "pikaframes/image-to-video": {"transition_duration_s": set(range(1, 11)), "!images": list},
}


class PikaProvider(Provider):
    """`upload_faults` holds a status for each next upload."""

    def __init__(self):
        super().__init__()
        self.uploads, self.upload_faults = [], []

    def variables(self):
        return {"NEUSE_GENERATORS": "pika", "NEUSE_PIKA_URL": self.url, "PIKA_API_KEY": KEY}

    def authorized(self, request):
        return request.headers.get("x-api-key") == KEY

    def routes(self):
        return {
            "POST /v1/media/uploads": self._offer_upload,
            f"POST /v1/media/pika/({'|'.join(SCHEMAS)})": self._create,
            "GET /v1/media/jobs/(.+)": self._job,
        }

    def _offer_upload(self, request):
        self.uploads.append(asked := request.json())
        headers = {"Content-Type": asked["content_type"], "Content-Length": str(asked["size_bytes"])}
        url = f"{self.files_url}/uploads/{len(self.uploads) - 1}"
        return {"upload_url": f"{url}?signature=1", "headers": headers, "url": url}

    def _file(self, request):
        if request.method != "PUT":
            return super()._file(request)
        self.file_requests.append(request)
        upload = self._upload_at(request.path)
        signed = (upload["content_type"], upload["size_bytes"]) == (request.headers["content-type"], len(request.body))
        upload["content"] = request.body
        return Reply(status=self.upload_faults.pop(0) if self.upload_faults else 200 if signed else 403)

    def _upload_at(self, url):
        require(match := re.search(r"/uploads/(\d+)", url[:200]), "Not a URL", 422)
        return self.uploads[int(match[1])]

    def _create(self, request, operation):
        def read_order():
            check_fields(body := request.json(), COMMON | SCHEMAS[operation])
            urls = body.get("images", [body["image"]] if "image" in body else [])
            images = [image_from(self._upload_at(url)["content"]) for url in urls]
            size = size_of(body["resolution"], body.get("aspect_ratio"), images)
            seconds = body.get("duration_s") or body["transition_duration_s"]
            fields = {"negative_prompt": body.get("negative_prompt", "")}
            return Task(body["prompt"], seconds, size, *images, seed=body.get("seed"), fields=fields)

        return self.create(request, read_order, lambda task: {"id": task.id, "status": "queued"})

    def _job(self, request, task_id):
        task, state = self.poll(request, task_id)
        if state == "done":
            billing = {"state": "settled", "charge_micro_usd": task.seconds * (40_000 if 720 in task.size else 60_000)}
            return {
                "id": task.id,
                "status": "completed",
                "output": {"video": {"url": self.link(task)}},
                "billing": billing,
            }
        return {"id": task.id} | {
            "queued": {"status": "queued"},
            "unsafe": {"status": "failed", "error": {"code": "content_moderation", "message": "Flagged"}},
            "broken": {"status": "failed", "error": {"code": "provider_error", "message": f"It broke for {KEY}"}},
            "cancelled": {"status": "failed", "error": {"code": "timed_out", "message": "Timed out"}},
        }.get(state, {"status": "running"})
