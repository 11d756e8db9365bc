"""Joins the first second of one video to the rest of another.

neuse serve generator
python examples/clients/editor.py 127.0.0.1:7453 first.mp4 second.mp4 joined.mp4
"""

import sys

from neuse_client.connection import Connection
from neuse_client.services import EditorClient

server, first, second, output = sys.argv[1:]
with Connection(server) as connection:
    rendered = EditorClient(connection).splice([(first, 0, 1), (second, 1, None)], output)
print(f"Wrote {rendered.info.duration_seconds:.1f} s to {output}.")
