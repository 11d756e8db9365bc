"""The EditorService."""

from __future__ import annotations

from neuse.v1 import editor_pb2_grpc
from neuse_common.blobs import BlobStore


class EditorServicer(editor_pb2_grpc.EditorServiceServicer):
    def __init__(self, store: BlobStore) -> None:
        self._store = store
