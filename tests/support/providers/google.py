"""Veo on Google Cloud and Gemini Omni, after the converters and types in google-genai."""

import base64
import re

from tests.support.providers.base import KEY, Provider, Task, image_from, require

SIZES = {
    ("16:9", "720p"): (1280, 720),
    ("9:16", "720p"): (720, 1280),
    ("16:9", "1080p"): (1920, 1080),
    ("9:16", "1080p"): (1080, 1920),
}
VEO_PARAMETERS = {
    "sampleCount",
    "durationSeconds",
    "aspectRatio",
    "resolution",
    "seed",
    "negativePrompt",
    "generateAudio",
}
OMNI_SECONDS = {"gemini-omni-1.1-flash": range(3, 11), "gemini-omni-1.2-flash": range(3, 16)}


class GoogleProvider(Provider):
    def authorized(self, request):
        return request.headers.get("x-goog-api-key") == KEY or super().authorized(request)


class VeoProvider(GoogleProvider):
    """It has no cancel and no links: the video comes inside the last poll."""

    def variables(self):
        return {
            "NEUSE_GENERATORS": "veo",
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "GOOGLE_API_KEY": KEY,
            "GOOGLE_CLOUD_PROJECT": "studio",
            "GOOGLE_APPLICATION_CREDENTIALS": "/no/such/file",  # ends the search for default credentials at once
        }

    def routes(self):
        model = r"/v1beta1/(projects/.+/locations/.+/publishers/google/models/veo-3\.1-(?:fast-|lite-)?generate-001)"
        return {f"POST {model}:predictLongRunning": self._create, f"POST {model}:fetchPredictOperation": self._fetch}

    def _create(self, request, model):
        return self.create(
            request, lambda: _read_veo_order(request.json()), lambda task: {"name": f"{model}/operations/{task.id}"}
        )

    def _fetch(self, request, model):
        name = request.json()["operationName"]
        task, state = self.poll(request, name.rpartition("/")[2])
        if state == "done":
            video = base64.b64encode(self.content(request, task).body).decode()
            ending = {"response": {"videos": [{"bytesBase64Encoded": video, "mimeType": "video/mp4"}]}}
        else:
            ending = {
                "unsafe": {"response": {"raiMediaFilteredCount": 1, "raiMediaFilteredReasons": ["Flagged"]}},
                "broken": {"error": {"code": 13, "message": f"It broke for {KEY}"}},
                "cancelled": {"error": {"code": 1, "message": "Cancelled"}},
            }.get(state)
        return {"name": name, "done": True, **ending} if ending else {"name": name}


def _read_veo_order(body):
    (instance,), parameters = body["instances"], body["parameters"]
    require(
        set(instance) <= {"prompt", "image", "lastFrame", "referenceImages"} and set(parameters) <= VEO_PARAMETERS,
        "Unknown field",
    )
    require(parameters.get("sampleCount") == 1, "More than one video would be billed")
    require(parameters.get("durationSeconds") in (4, 6, 8), "Invalid durationSeconds")
    require((shape := (parameters.get("aspectRatio"), parameters.get("resolution"))) in SIZES, "Invalid size")
    require("image" in instance or "lastFrame" not in instance, "lastFrame needs an image")
    references = instance.get("referenceImages", [])
    if references:
        require("image" not in instance and parameters["durationSeconds"] == 8, "Unsupported with referenceImages")
        require(
            len(references) <= 3 and {item["referenceType"] for item in references} == {"ASSET"}, "Invalid references"
        )
    images = [_veo_image(instance[name]) for name in ("image", "lastFrame") if name in instance]
    fields = {
        "references": [_veo_image(item["image"]) for item in references],
        "negative_prompt": parameters.get("negativePrompt", ""),
        "sound": parameters.get("generateAudio"),
    }
    seconds = parameters["durationSeconds"]
    return Task(instance["prompt"], seconds, SIZES[shape], *images, seed=parameters.get("seed"), fields=fields)


def _veo_image(image):
    return image_from(base64.urlsafe_b64decode(image["bytesBase64Encoded"]))


class GeminiProvider(GoogleProvider):
    """An order is answered when it has ended. One placed in the background is billed, and cannot be read with a key.

    `delivery` is "uri" (its own file service, which needs the key), "other host" or "inline".
    """

    delivery = "uri"

    def variables(self):
        return {"NEUSE_GENERATORS": "gemini", "GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": KEY}

    def routes(self):
        return {
            "POST /v1/interactions": self._create,
            "GET /v1/interactions/.+": lambda request: require(False, "Multiple authentication credentials received"),
            "GET /v1/files/(.+):download": self._download,
        }

    def _create(self, request):
        def reply(task):
            return {"id": task.id} | (
                {"status": "in_progress"} if request.json().get("background") else self._ending(task)
            )

        return self.create(request, lambda: _read_omni_order(request.json()), reply)

    def _ending(self, task):
        if task.ending == "done":
            video = {
                "uri": lambda: {"uri": f"{self.url}/v1/files/{task.id}:download"},
                "other host": lambda: {"uri": self.link(task)},
                "inline": lambda: {"data": base64.b64encode(task.video()).decode()},
            }[self.delivery]()
            content = [{"type": "video", "mime_type": "video/mp4", **video}]
            return {"status": "completed", "steps": [{"type": "model_output", "content": content}]}
        return {
            "unsafe": {"status": "failed", "errors": [{"code": "safety", "message": "Flagged"}]},
            "broken": {"status": "failed", "errors": [{"code": "internal", "message": f"It broke for {KEY}"}]},
            "cancelled": {"status": "cancelled"},
        }[task.ending]

    def _download(self, request, task_id):
        require(request.path.endswith("?alt=media"), "Without alt=media there is no content")
        return self.redirect(self.find(task_id))


def _read_omni_order(body):
    require(body.get("model") in OMNI_SECONDS, "No such model", 404)
    video, config = body["response_format"], body.get("generation_config", {})
    require(video["type"] == "video" and re.fullmatch(r"\d+s", video["duration"]), "Invalid response_format")
    require((seconds := int(video["duration"][:-1])) in OMNI_SECONDS[body["model"]], "Invalid duration")
    require((shape := (video["aspect_ratio"], video["resolution"])) in SIZES, "Invalid size")
    parts = [part for item in body["input"] for part in item.get("content", [item])]
    images = [image_from(part["data"]) for part in parts if part["type"] == "image"]
    (text,) = (part["text"] for part in parts if part["type"] == "text")
    roles = {role: images[int(number) - 1] for role, number in re.findall(r"<(\w+)>@Image(\d+)", text)}
    frames = [roles.pop(role) for role in ("FIRST_FRAME", "LAST_FRAME") if role in roles]
    if "video_config" in config:
        fitting = "image" if frames else "reference" if roles else "text"
        require(config["video_config"]["task"] == f"{fitting}_to_video", "Invalid task")
    prompt = re.sub(r"\[#.*?\] |\nIn a single continuous shot.*", "", text)
    fields = {"references": list(roles.values()), "one_shot": "single continuous shot" in text}
    return Task(prompt, seconds, SIZES[shape], *frames, seed=config.get("seed"), fields=fields)
