"""Runs the containers of a kustomization as processes, for want of a container engine.

A pod gets the command and the environment of its manifest, and what only a cluster could give is stood in for:
its own loopback address for its network and its Service's name, and a folder for each volume.
"""

import os
import re
import shlex
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from neuse.connection import Endpoint
from tests.support.hosting import REPOSITORY, wait_until_ready
from tests.support.programs import require_program

DEPLOY = REPOSITORY / "deploy"
SERVICES = ("scorer", "checker", "generator", "orchestrator")
POD_HOSTS = {name: f"127.74.{os.getpid() % 256}.{number}" for number, name in enumerate(SERVICES, 1)}


@dataclass
class Image:
    env: dict = field(default_factory=dict)
    extras: str = ""
    has_torch: bool = False
    user: str = "root"
    command: list = field(default_factory=list)


def images():
    """Read the Dockerfile's stages."""
    stages = {}
    for line in (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        match shlex.split(line, comments=True):
            case ["FROM", parent, "AS", name]:
                inherited = stages.get(parent, Image())
                image = stages[name] = Image(**{**vars(inherited), "env": dict(inherited.env)})
            case ["ENV", *pairs]:
                image.env.update(pair.split("=", 1) for pair in pairs)
            case ["USER", user]:
                image.user = user
            case ["ENTRYPOINT" | "CMD" as word, *_]:
                image.command = image.command + yaml.safe_load(line.removeprefix(word))
            case ["RUN", *_, "torch"]:
                image.has_torch = True
            case ["RUN", *_, package] if package.startswith("/src["):
                image.extras = package.removeprefix("/src")
    return {name: image for name, image in stages.items() if image.extras}


def render(folder):
    command = [require_program("kubectl"), "kustomize", "--kubeconfig", os.devnull, DEPLOY / folder]
    return list(yaml.safe_load_all(subprocess.run(command, capture_output=True, check=True).stdout))


def workloads(objects):
    found = (item for item in objects if item["kind"] in ("Deployment", "StatefulSet"))
    return {item["metadata"]["name"].removeprefix("neuse-"): item for item in found}


def container_of(workload):
    [container] = workload["spec"]["template"]["spec"]["containers"]
    return container


def environment_of(workload, secrets):
    """What the kubelet would hand over. Raises KeyError where it would not start the pod."""
    container = container_of(workload)
    env = dict(images()[container["image"].removeprefix("neuse-").partition(":")[0]].env)
    for source in container["envFrom"]:
        reference = source["secretRef"]
        env.update(secrets.get(reference["name"], {}) if reference.get("optional") else secrets[reference["name"]])
    for entry in container["env"]:
        match entry.get("valueFrom"):
            case None:
                env[entry["name"]] = entry["value"]
            case {"fieldRef": {"fieldPath": "metadata.name"}}:
                env[entry["name"]] = f"{workload['metadata']['name']}-0"
            case {"fieldRef": {"fieldPath": "metadata.labels['apps.kubernetes.io/pod-index']"}}:
                env[entry["name"]] = "0"
            case {"secretKeyRef": {"name": name, "key": key, **rest}}:
                if not rest.get("optional") or key in secrets.get(name, {}):
                    env[entry["name"]] = secrets[name][key]
    return env


@dataclass
class Pod:
    process: subprocess.Popen
    host: str
    container: dict
    log: Path

    def address(self, port_name):
        [port] = (port["containerPort"] for port in self.container["ports"] if port["name"] == port_name)
        return f"{self.host}:{port}"

    def wait_until_ready(self):
        while '"listening"' not in self.log.read_text():  # until then, the port could be someone else's
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        wait_until_ready(Endpoint(f"{self.host}:{self.container['readinessProbe']['grpc']['port']}"), self.process, 600)


@contextmanager
def running_pods(objects, secrets, folder, programs, volumes=None):
    """Yield the pods by service, all ready. `programs(service)` is the folder that stands for an image's PATH."""
    found = workloads(objects)
    alone = len(found) == 1  # and so free to listen exactly where its manifest says
    hosts = dict.fromkeys(SERVICES, "127.0.0.1") if alone else POD_HOSTS
    pods = {}
    with ExitStack() as stack:
        for name, workload in found.items():
            container, root = container_of(workload), folder / name
            root.mkdir(parents=True)
            mounts = {mount["mountPath"]: root / mount["name"] for mount in container["volumeMounts"]} | (volumes or {})
            env = {"PATH": str(programs(name)), "HOME": str(root / "unmounted")}
            for setting, value in environment_of(workload, secrets).items():
                if setting.endswith(("_HOME", "_CA", "_CERT", "_KEY")) and value.startswith("/"):
                    _, mount, *rest = value.split("/")
                    value = str(Path(mounts.get(f"/{mount}", root / "unmounted"), *rest))
                value = re.sub(r"^dns:///neuse-(\w+)", lambda match: hosts[match[1]], value)
                env[setting] = value if alone else value.replace("0.0.0.0", hosts[name])
            with (root / "log").open("wb") as log:
                process = subprocess.Popen(container["command"], env=env, cwd=root, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            pods[name] = Pod(process, hosts[name], container, root / "log")
        for pod in pods.values():
            pod.wait_until_ready()
        yield pods
        for pod in pods.values():
            pod.process.terminate()
        for name, pod in pods.items():
            assert pod.process.wait(60) == 0, pod.log.read_text()
            assert not (folder / name / "unmounted").exists(), f"the {name} wrote outside its volumes"
