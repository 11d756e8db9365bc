"""Buys a generator's shortest clip. With a hosted generator, this costs money.

NEUSE_GENERATORS=runway RUNWAYML_API_SECRET=... neuse serve generator
python examples/clients/generator.py 127.0.0.1:7453 runway "A dog runs in" clip.mp4
"""

import hashlib
import sys

from neuse.v1.generator_pb2 import Order
from neuse_client.connection import Connection
from neuse_client.services import GeneratorClient

server, name, prompt, output = sys.argv[1:]
with Connection(server) as connection:
    generator = GeneratorClient(connection)
    order = Order(generator=name, prompt=prompt, seconds=generator.describe(name).offers[0].seconds)
    print(f"Price: ${generator.quote(order).dollars:.2f}")

    # An id is bought only once, so running this again fetches the same clip for nothing.
    task_id = hashlib.sha256(order.SerializeToString()).hexdigest()
    generator.submit(task_id, order)
    result = generator.wait(task_id)
    if result.HasField("failure"):
        sys.exit(result.failure.message)
    generator.media.download(result.footage.digest, output)
