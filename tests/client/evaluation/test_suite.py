import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from neuse.errors import BadInput
from neuse_client.evaluation.suite import read_suite
from tests.support.shared import SHARED, needs_shared

EXPECTED = [("A bird lands, then sings", "clips/a.mp4", "Nature"), ("Café; at night", "b.mp4", "")]
CLEAN = 'prompt,video,theme\n"A bird lands, then sings",clips/a.mp4,Nature\nCafé; at night,b.mp4,\n'
OBJECTS = [dict(zip(("prompt", "video", "theme"), row, strict=True)) for row in EXPECTED]


def rows(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_suite(tmp_path / name).rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.csv", CLEAN),
        ("s.csv", "```csv\n" + CLEAN.replace(" ", "\N{NO-BREAK SPACE}") + "```\n"),
        ("s.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("s.csv", CLEAN.replace("\n", "\r")),
        ("s.csv", "Prompts\nOur prompt suite, May,\n,,\n" + CLEAN.replace("Nature\n", "Nature\n\n,,\n")),
        (
            "s.csv",
            'sep=;\n THEME ;Prompt;Video;\nNature;A bird lands, then sings;clips\\a.mp4;\n;"Café; at night";b.mp4;',
        ),
        ("s.csv", CLEAN.replace("Nature\n", "Nature\nprompt,video,theme\n")),
        ("s.csv", CLEAN.replace("video", "Video path")),
        ("s.txt", "prompt\tvideo\ttheme\n" + "\n".join("\t".join(row) for row in EXPECTED)),
        ("s.jsonl", "\ufeff" + "\r\n\r\n".join(json.dumps(row) for row in OBJECTS)),
        ("s.txt", "\n".join(json.dumps(row, indent=2) for row in OBJECTS)),
        ("s.json", json.dumps(OBJECTS).replace('"video"', '"file"').replace('""', "NaN")),
    ],
)
def test_a_suite_reads_the_same_however_it_was_saved(tmp_path, name, content):
    found = [(row.prompt, row.video, row.theme) for row in rows(tmp_path, name, content)]
    assert found == [(prompt, tmp_path / video, theme) for prompt, video, theme in EXPECTED]


@pytest.mark.parametrize(("name", "head"), [("s.txt", ""), ("s", "\n"), ("s.txt", "Prompt\n"), ("s.csv", "prompt\n")])
def test_prompts_with_commas_stay_whole(tmp_path, name, head):
    prompts = ["A bird lands, sings; and leaves", 'A sign says "prompt"', "One line\u2028still"]
    assert [row.prompt for row in rows(tmp_path, name, head + "\n".join(prompts))] == prompts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "prompt,video\nok,a.mp4\nA bird, then a cat,a.mp4", "line 3 has more cells"),
        ("s.csv", 'title\nprompt,spec\n"two\nlines",\nok,"a" THEN "b"', "line 5 has a stray quote"),
        ("s.csv", "prompt,video\n,a.mp4", "line 2 has no `prompt`"),
        ("s.csv", "prompt,Prompt\na,b", "line 2 has two different values"),
        ("s.csv", "text,video\na,b", "no header with a `prompt` column"),
        ("s.csv", "prompt\nok\ncafé".encode("cp1252"), "line 3 is not UTF-8"),
        ("s.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("s.csv", "prompt\nok".encode("utf-16-le"), "line 1 has a null character"),
        ("s.jsonl", '{"prompt": "ok"}\n\n{"prompt": "cut', "line 3 is not valid JSON"),
        ("s.jsonl", '{"prompt": "ok"}\n{"prompt": ["a"]}', "line 2: `prompt` must be text"),
        ("s.jsonl", '{"prompt": "\\ud83d"}', "line 1: `prompt` must be text"),
        ("s.json", '[{"prompt": "ok"}, 3]', "item 2 must be an object"),
        ("s.json", "[" * 100_000, "nested too deeply"),
        ("s.txt", " \n", "this has 0"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        rows(tmp_path, name, content)


@limits(max_examples=60)
@given(
    prompts=st.lists(st.text(' ,;|\t"\nab', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_prompts_survive_a_spreadsheet(tmp_path_factory, prompts, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("theme", "prompt"), *(("x", prompt) for prompt in prompts)])
    assert [row.prompt for row in rows(tmp_path_factory.getbasetemp(), "any.csv", text.getvalue())] == prompts


@limits(max_examples=150)
@given(
    parts=st.lists(st.sampled_from(['"prompt"', "prompt", "takes", '"takes"', "null", "1", *'{}[],:;"\n\r '])),
    name=st.sampled_from(["any.csv", "any.jsonl", "any.txt"]),
)
def test_any_text_gives_prompts_or_a_message(tmp_path_factory, parts, name):
    with suppress(BadInput):
        assert all(row.prompt for row in rows(tmp_path_factory.getbasetemp(), name, "".join(parts)))


@needs_shared
def test_public_suites_read_as_they_are():
    assert all(row.video.is_file() for row in read_suite(SHARED / "clips" / "clips.json").rows)
    suite = read_suite(SHARED / "prompts" / "neus_v.jsonl")
    assert (len(suite.rows), len({row.theme for row in suite.rows})) == (160, 4)
