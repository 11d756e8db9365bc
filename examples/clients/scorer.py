"""Scores a statement against a video's frames.

neuse serve scorer
python examples/clients/scorer.py 127.0.0.1:7451 shot.mp4 "a dog is visible"
"""

import sys

from neuse_client.connection import Connection
from neuse_client.services import ScorerClient

server, video, statement = sys.argv[1:]
with Connection(server, timeout=600) as connection:
    scores = ScorerClient(connection).score(video, [statement], fps=1)
for seconds, confidence in zip(scores.times, scores.tracks[0].confidences, strict=True):
    print(f"{seconds:.1f} s: {confidence:.2f}")
