from __future__ import annotations

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import click

from neuse import plugins
from neuse.errors import BadInput, NeuseError, NotFound, OutcomeUnknown
from neuse.v1.generator_pb2 import KeyframeEdit, Order, TaskResult
from neuse_client.cli import options
from neuse_client.cli.approval import agree
from neuse_client.cli.progress import live_progress
from neuse_client.connection import Connection
from neuse_client.files import check_outputs
from neuse_client.services import GeneratorClient

PROMPT = "A red ball on a green field rolls to the right, out of the picture."
INSTRUCTION = "Make the ball blue."


@click.command("try")
@click.argument("name")
@click.option("-o", "--output", type=options.PATH, required=True, metavar="OUT.mp4", help="Where to write the video.")
@click.option("--model", default="", metavar="NAME", help="One of the generator's models.")
@click.option("--prompt", metavar="TEXT", help="What to generate, or how to edit.")
@click.option("--image", type=options.PATH, metavar="FILE", help="Start on this image instead of a drawn ball.")
@click.option("--from-text", is_flag=True, help="Try text-to-video instead of continuing from a frame.")
@click.option("-y", "--yes", is_flag=True, help="Agree to the price without being asked.")
@click.option("--task", metavar="ID", help="Fetch the result of an earlier try; buys nothing more.")
@options.common_options
def try_backend(
    name: str,
    output: Path,
    model: str,
    prompt: str | None,
    image: Path | None,
    from_text: bool,
    yes: bool,
    task: str | None,
    server: str | None,
    as_json: bool,
) -> None:
    """Buy the shortest clip from the generator NAME, or one edit from the keyframe editor NAME.

    \b
      neuse try runway -o test.mp4
      neuse try openai-images -o edited.mp4

    It shows the price and asks first. Nothing is scored, and an edit comes back as a still.
    """
    check_outputs([output], [image])
    if image and from_text:
        raise click.UsageError("--image and --from-text exclude each other.")
    with Connection(server) as connection:
        client = GeneratorClient(connection)
        order = None if task else _smallest_order(client, name, model, prompt, image, from_text)
        if order:
            paid = bool(order.generator) and client.describe(name, model).paid
            _agree(order, client.quote(order).dollars, paid, yes)
        task_id = task or f"try-{uuid.uuid4().hex[:12]}"
        result = _buy(client, task_id, order)
        if result.HasField("failure"):
            raise NeuseError(f"{result.failure.message} It cost at most ${result.billed.dollars:.2f}.")
        client.media.download(result.footage.digest, output)
        info = client.media.probe(result.footage.digest)
    dollars = result.billed.dollars
    if as_json:
        shape = {"duration": info.duration_seconds, "width": info.width, "height": info.height}
        options.print_json({"task": task_id, "output": str(output), "dollars": dollars, **shape})
    else:
        click.echo(f"Wrote {output} ({info.duration_seconds:.2f} s, {info.width}x{info.height}) for ${dollars:.2f}.")


def _smallest_order(
    client: GeneratorClient, name: str, model: str, prompt: str | None, image: Path | None, from_text: bool
) -> Order:
    if name in (*plugins.installed("keyframe_editors"), *client.info().keyframe_editors):
        edit = KeyframeEdit(editor=name, instruction=prompt or INSTRUCTION)
        return Order(prompt=edit.instruction, seconds=1, first_frame=_upload(client, image), keyframe_edit=edit)
    can = client.describe(name, model)
    if can.supplies_takes:
        raise BadInput(f"The {name} generator buys nothing; use it with `neuse fix --take FILE`.")
    first_frame = _upload(client, image) if image or (can.image_to_video and not from_text) else ""
    seconds = can.offers[0].seconds
    return Order(generator=name, model=can.model, prompt=prompt or PROMPT, seconds=seconds, first_frame=first_frame)


def _agree(order: Order, dollars: float, paid: bool, yes: bool) -> None:
    item = f"{order.seconds:g} s from {order.generator} ({order.model})" if order.generator else "One edit"
    price = f"at most ${dollars:.2f}" if dollars else "an amount that its plugin does not state" if paid else "nothing"
    click.echo(f"{item} costs {price}.", err=True)
    if dollars or paid:
        agree("Buy it?", "Nothing was bought; answer y on a terminal, or pass --yes, to agree to the price.", yes)


def _buy(client: GeneratorClient, task: str, order: Order | None) -> TaskResult:
    resume_hint = f"To pick this order up again instead of placing another, add: --task {task}"
    try:
        with live_progress() as show:
            if order:
                client.submit(task, order)
            try:
                return client.wait(task, show)
            except NeuseError as error:
                if not isinstance(error, NotFound | OutcomeUnknown):
                    click.echo(resume_hint, err=True)
                raise
    except OutcomeUnknown as error:
        raise OutcomeUnknown(f"Outcome unknown: {error} Look at your account there before you try again.") from None
    except KeyboardInterrupt:
        with suppress(NotFound):
            if not client.cancel(task).result.HasField("failure"):
                click.echo(f"It is too late to cancel. {resume_hint}", err=True)
        raise


def _upload(client: GeneratorClient, image: Path | None) -> str:
    if image:
        return client.media.upload(image)
    with tempfile.TemporaryDirectory() as folder:
        drawing = Path(folder) / "ball.ppm"
        drawing.write_bytes(b"P6 640 360 255\n" + b"".join(_colour(x, y) for y in range(360) for x in range(640)))
        return client.media.upload(drawing)


def _colour(x: int, y: int) -> bytes:
    if (x - 200) ** 2 + (y - 230) ** 2 < 45**2:
        return bytes((215, 40, 35))
    return bytes((70, 160, 60) if y > 200 else (150, 200, 245))
