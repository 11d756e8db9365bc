import json
from pathlib import Path

from click.testing import CliRunner

from neuse_client.cli.commands.evaluate import evaluate


def write_suite(path, *rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def run_eval(server, *arguments):
    """Return the JSON that the command prints, with its exit status. Errors are raised."""
    words = [*map(str, arguments), "--server", server, "--json"]
    result = CliRunner().invoke(evaluate, words, standalone_mode=False, catch_exceptions=False)
    return json.loads(result.stdout) | {"status": result.return_value}


def results(folder):
    return [json.loads(line) for line in Path(folder, "results.jsonl").read_text().splitlines()]
