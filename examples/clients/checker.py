"""Model-checks confidences from any source, such as a detector of your own.

neuse serve checker
python examples/clients/checker.py 127.0.0.1:7452
"""

import sys

from neuse.v1.media_pb2 import Scores, Track
from neuse_client.connection import Connection
from neuse_client.services import CheckerClient

scores = Scores(
    times=[0, 1, 2, 3],
    duration_seconds=4,
    tracks=[
        Track(proposition="the door is open", confidences=[0.1, 0.9, 0.9, 0.9]),
        Track(proposition="a dog is visible", confidences=[0.1, 0.1, 0.2, 0.1]),
    ],
)
with Connection(sys.argv[1], timeout=30) as connection:
    verdict = CheckerClient(connection).verify(scores, '"the door is open" THEN "a dog is visible"').verdict
print(f"satisfied: {verdict.satisfied}, weakest: {verdict.weakest}")
print(verdict.summary)
