"""`python -m neuse_common.healthcheck` exits 0 if the server in this container is ready. Docker has no gRPC probe."""

from __future__ import annotations

import os
import sys
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from neuse.addresses import host_and_port
from neuse.connection import Endpoint


def is_ready(probe_address: str) -> bool:
    with Endpoint(f"127.0.0.1:{host_and_port(probe_address)[1]}").channel() as channel:
        stub: Any = health_pb2_grpc.HealthStub(channel)
        try:
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=5)
        except grpc.RpcError:
            return False
    return bool(reply.status == reply.SERVING)


if __name__ == "__main__":
    sys.exit(not is_ready(os.environ["NEUSE_PROBE_ADDRESS"]))
