"""deploy/, as read by a real Kubernetes API server and by Compose."""

import json
import os
import secrets
import subprocess
import time
import tomllib
from contextlib import ExitStack

import pytest
import yaml

import neuse
from tests.deploy.pods import DEPLOY, SERVICES, container_of, environment_of, images, render, workloads
from tests.support.hosting import REPOSITORY, free_address
from tests.support.programs import require_program

pytestmark = pytest.mark.servers
FOLDERS = sorted(
    str(path.parent.relative_to(DEPLOY))
    for path in DEPLOY.rglob("kustomization.yaml")
    if "components" not in path.relative_to(DEPLOY).parts
)


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory, ours):
    """Runs kubectl against an API server of its own, with etcd, on loopback."""
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    store, peers, address = (free_address() for _ in range(3))
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    etcd = [
        require_program("etcd"),
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls=http://{store}",
        f"--advertise-client-urls=http://{store}",
        f"--listen-peer-urls=http://{peers}",
        f"--initial-advertise-peer-urls=http://{peers}",
        f"--initial-cluster=default=http://{peers}",
    ]
    api_server = [
        require_program("kube-apiserver"),
        f"--etcd-servers=http://{store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={address.partition(':')[2]}",
        f"--tls-cert-file={ours.cert}",
        f"--tls-private-key-file={ours.key}",
        f"--token-auth-file={folder}/tokens.csv",
        f"--service-account-key-file={ours.key}",
        f"--service-account-signing-key-file={ours.key}",
        f"--service-account-issuer=https://{address}",
        "--service-cluster-ip-range=10.0.0.0/24",
        # These two need the rest of a cluster.
        "--endpoint-reconciler-type=none",
        "--disable-admission-plugins=ServiceAccount",
    ]
    client = [require_program("kubectl"), f"--kubeconfig={os.devnull}", f"--cache-dir={folder}/cache"]
    client += [f"--server=https://{address}", f"--certificate-authority={ours.ca}", f"--token={token}"]

    def run(*arguments, stdin=None):
        command = [*client, "--warnings-as-errors", *arguments]
        return subprocess.run(command, input=stdin, env={}, capture_output=True, text=True)

    with ExitStack() as stack, (folder / "log").open("wb") as log:
        for command in (etcd, api_server):
            server = subprocess.Popen(command, env={}, stdout=log, stderr=log)
            stack.callback(server.wait)
            stack.callback(server.kill)
        while run("get", "--raw", "/readyz").returncode:
            assert server.poll() is None, (folder / "log").read_text()[-3000:]
            time.sleep(0.5)
        yield run


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_api_server_accepts_it_under_the_restricted_policy(kubectl, folder):
    name = folder.replace("/", "-")
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
    assert not kubectl("create", "-f", "-", stdin=json.dumps(namespace)).stderr
    # An overlay goes on top of a running base, as it would in an upgrade.
    for applied in dict.fromkeys(["kubernetes" if "overlays" in folder else folder, folder]):
        result = kubectl("apply", "--namespace", name, "--validate=strict", "-k", DEPLOY / applied)
        assert (result.returncode, result.stderr) == (0, "")

    # Only a pod's own validation finds, for example, a mount without a volume.
    pods = []
    for workload in workloads(render(folder)).values():
        spec = workload["spec"]["template"]["spec"]
        for claim in (claim["metadata"]["name"] for claim in workload["spec"].get("volumeClaimTemplates", [])):
            spec["volumes"].append({"name": claim, "persistentVolumeClaim": {"claimName": claim}})
        pods.append({"apiVersion": "v1", "kind": "Pod", "metadata": workload["metadata"], "spec": spec})
    result = kubectl("create", "--namespace", name, "-f", "-", stdin=yaml.safe_dump_all(pods))
    assert (result.returncode, result.stderr) == (0, "")


def test_the_orchestrator_can_reach_and_balance_over_each_service():
    objects = render("kubernetes")
    by_name = {(item["kind"], item["metadata"]["name"]): item["spec"] for item in objects}
    labels = {name: item["spec"]["template"]["metadata"]["labels"] for name, item in workloads(objects).items()}
    env = environment_of(workloads(objects)["orchestrator"], {"neuse": {"NEUSE_TOKEN": "t"}})

    def selected(selector):
        return [name for name, own in labels.items() if selector.items() <= own.items()]

    for name in ("scorer", "checker", "generator"):
        service, policy = by_name["Service", f"neuse-{name}"], by_name["NetworkPolicy", f"neuse-{name}"]
        assert env[f"NEUSE_{name.upper()}_ADDRESS"] == f"dns:///neuse-{name}:{service['ports'][0]['port']}"
        assert service["clusterIP"] == "None"
        assert selected(service["selector"]) == selected(policy["podSelector"]["matchLabels"]) == [name]
        peers = [peer["podSelector"]["matchLabels"] for peer in policy["ingress"][0]["from"] if "podSelector" in peer]
        assert [caller for peer in peers for caller in selected(peer)] == ["orchestrator"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_pod_starts_without_a_token_of_the_operators_own(folder):
    objects = render(folder)
    assert "Secret" not in {item["kind"] for item in objects}
    for workload in workloads(objects).values():
        assert container_of(workload)["image"].endswith(f":{neuse.__version__}")
        with pytest.raises(KeyError, match="neuse"):
            environment_of(workload, {})


def test_replicas_do_not_start_without_shared_state():
    found, given = workloads(render("overlays/autoscaling")), {"neuse": {"NEUSE_TOKEN": "t"}}
    for name in ("scorer", "generator", "orchestrator"):
        with pytest.raises(KeyError, match="neuse-store"):
            environment_of(found[name], given)
    with pytest.raises(KeyError, match="neuse-orchestrator"):
        environment_of(found["orchestrator"], {**given, "neuse-store": {"NEUSE_STORE_URL": "s3://bucket"}})


def test_the_gpu_overlay_pairs_each_gpu_with_an_image_that_can_use_it():
    for name, workload in workloads(render("overlays/gpu")).items():
        container = container_of(workload)
        wanted = name in ("scorer", "generator")
        assert ("nvidia.com/gpu" in container["resources"]["limits"], "-gpu:" in container["image"]) == (wanted, wanted)


def test_images_are_not_root_and_hold_torch_only_where_needed():
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]

    def needs_torch(requirement):
        named = requirement.partition("[")[2].rstrip("]").split(",")
        needs = [need for extra in named for need in extras[extra]]
        return any(need.startswith("torch") or (need.startswith("neuse[") and needs_torch(need)) for need in needs)

    assert set(SERVICES) < set(images())
    for name, image in images().items():
        assert image.has_torch == needs_torch(image.extras)
        assert (image.user, image.command) == ("10001", ["neuse", "serve", name.removesuffix("-gpu")])


def test_compose_needs_a_token_and_publishes_on_loopback_alone(tmp_path):
    command = [require_program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    env = {"HOME": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    refused = subprocess.run(command, env=env, capture_output=True, text=True)
    assert refused.returncode
    assert "set NEUSE_TOKEN" in refused.stderr

    services = json.loads(subprocess.check_output(command, env={**env, "NEUSE_TOKEN": "t"}))["services"]
    assert {name: service["build"]["target"] for name, service in services.items()} == {name: name for name in SERVICES}
    assert {service["environment"]["NEUSE_TOKEN"] for service in services.values()} == {"t"}
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]
    for name in ("scorer", "checker", "generator"):
        listening = images()[name].env["NEUSE_LISTEN"].replace("0.0.0.0", f"dns:///{name}")
        assert services["orchestrator"]["environment"][f"NEUSE_{name.upper()}_ADDRESS"] == listening
