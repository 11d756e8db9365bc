"""Submits a repair as a job, which goes on if this program ends, and then waits for it.

neuse serve
python examples/clients/orchestrator.py 127.0.0.1:7450 shot.mp4 "A bird lands, then flies away" take.mp4 fixed.mp4
"""

import sys

from neuse_client import Client, RepairOptions

server, video, prompt, take, output = sys.argv[1:]
with Client(server) as neuse:
    job = neuse.jobs.submit(neuse.work(video, prompt, repair=RepairOptions(takes=[take])))
    print(job.id)
    result = neuse.wait(job.id, output)
print(result.summary)
sys.exit(0 if result.satisfied else 1)
