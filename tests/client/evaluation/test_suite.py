import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st
from openpyxl import Workbook

from neuse.errors import BadInput
from neuse_client.evaluation.suite import read_suite
from tests.support.shared import SHARED, needs_shared

EXPECTED = [("A bird lands, then sings", "clips/a.mp4", "Nature"), ("Café; at night", "b.mp4", "")]
CLEAN = 'prompt,video,theme\n"A bird lands, then sings",clips/a.mp4,Nature\nCafé; at night,b.mp4,\n'
OBJECTS = [dict(zip(("prompt", "video", "theme"), row, strict=True)) for row in EXPECTED]


def workbook(*sheets):
    book, file = Workbook(), io.BytesIO()
    for lines in sheets:
        sheet = book.create_sheet()
        for line in lines:
            sheet.append(line)
    book.save(file)
    return file.getvalue()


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
        ("s.csv", CLEAN.encode("cp1252")),
        ("s.csv", CLEAN.encode("utf-16")),
        ("s.txt", "\r\n".join(map("\t".join, [("prompt", "video", "theme"), *EXPECTED])).encode("utf-16")),
        ("s.xlsx", workbook([["Prompt", "Video", "Theme"], *EXPECTED])),
        (
            "s.xlsx",
            workbook([["Notes"]], [["Prompts"], [], ["prompt", "video", "theme"], EXPECTED[0], [], EXPECTED[1]]),
        ),
        ("s.json", json.dumps([{"prompt_en": p, "video_list": [v], "dimension": [t]} for p, v, t in EXPECTED])),
    ],
    ids=lambda value: str(value)[:30],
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
        ("s.csv", "prompt\n鳥が止まり、飛び去る".encode("shift_jis"), "not text in UTF-8"),
        ("s.csv", workbook([["prompt"], ["ok"]]), "not text in UTF-8"),
        ("s.xlsx", CLEAN, "no Excel workbook"),
        ("s.xlsx", workbook([["text"], ["ok"]]), "no sheet has a header"),
        ("s.xlsx", workbook([["prompt"], ["a"]], [["prompt"], ["b"]]), "'Sheet1' and 'Sheet2' each have prompts"),
        ("s.xlsx", workbook([["prompt", "cost"], ["ok", 2], ["Total", "=SUM(B2:B2)"]]), "row 3 looks like a total"),
        ("s.txt", "A bird lands\n# the hard ones\nA cat", "line 2 looks like a comment"),
        ("s.jsonl", '{"prompt": "ok"}\n# hard ones', "line 2 .*JSON has no comments"),
        ("s.txt", "// A bird lands", "line 1 looks like a comment"),
        ("s.txt", "A bird lands\n-----", "line 2 looks like a number or a dividing line"),
        ("s.txt", "A bird lands\nTotal: 1 prompts", "line 2 looks like a total"),
        ("s.txt", "a.mp4: A bird lands", "line 1 names a video"),
        ("s.csv", "theme,prompt\n#birds,A bird lands", "line 2 looks like a comment"),
        ("s.csv", "prompt,cost\nok,1\nGrand Total,1", "line 3 looks like a total"),
        ("s.csv", "id,prompt\n1,ok\nTOTAL,1 row", "line 3 looks like a total"),
        ("s.csv", "prompt,clip\nok,001", "line 2 has no `video`.*'clip'"),
        ("s.txt", "prompt,clip\nok,a.mp4", "line 2 has no `video`.*'clip'"),
        ("s.csv", "prompt,vidoe\nok,a", "line 2 has no `video`.*'vidoe'"),
        ("s.csv", "prompt,,\nok,a.MOV,", "line 2 has no `video`.*'column_2'"),
        ("s.jsonl", '{"prompt": "ok", "result": "a.mp4"}', "line 1 has no `video`.*'result'"),
        ("s.jsonl", '{"prompt": "ok", "start": "a.png"}', "line 1 has no `image`.*'start'"),
        ("s.csv", "prompt,specs\nok,x", "line 2 has no `spec`.*'specs'"),
        ("s.jsonl", '{"prompt": "ok"}\n\n{"prompt": "cut', "line 3 is not valid JSON"),
        ("s.jsonl", '{"prompt": "ok"}\n{"prompt": ["a"]}', "line 2: `prompt` must be text"),
        ("s.jsonl", '{"prompt": "\\ud83d"}', "line 1: `prompt` must be text"),
        ("s.json", '[{"prompt": "ok"}, 3]', "item 2 must be an object"),
        ("s.json", "[" * 100_000, "nested too deeply"),
        ("s.txt", " \n", "this has none"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        rows(tmp_path, name, content)


def test_what_only_resembles_a_comment_a_total_or_a_video_is_read(tmp_path):
    table = "#,prompt,clip_length,notes\n#1,Total eclipse of the sun,5,\ncount,Three birds land,5,#2 is better"
    assert [row.prompt for row in rows(tmp_path, "s.csv", table)] == ["Total eclipse of the sun", "Three birds land"]
    assert rows(tmp_path, "s.jsonl", '{"prompt": "#1 fan waves"}')[0].prompt == "#1 fan waves"


def test_vbenchs_own_files_load(tmp_path):
    found = rows(tmp_path, "prompts.json", json.dumps({"Clips/A b.mp4": "A bird", "c.gif": "A cat"}))
    assert [(row.video, row.prompt) for row in found] == [
        (tmp_path / "Clips/A b.mp4", "A bird"),
        (tmp_path / "c.gif", "A cat"),
    ]
    info = [
        {"prompt_en": "A bird", "dimension": ["scene", "color"], "auxiliary_info": {"color": {"color": "red"}}},
        {"prompt_en": "A cat", "dimension": ["scene"], "video_list": ["0.mp4", "1.mp4"]},
    ]
    assert [(row.prompt, row.theme, row.video) for row in rows(tmp_path, "full_info.json", json.dumps(info))] == [
        ("A bird", "scene, color", None),
        ("A cat", "scene", tmp_path / "0.mp4"),
        ("A cat", "scene", tmp_path / "1.mp4"),
    ]


def test_a_guessed_code_page_and_unused_columns_are_told(tmp_path):
    (tmp_path / "s.csv").write_bytes("prompt,seed\nA café opens,1".encode("cp1252"))
    encoding, columns = read_suite(tmp_path / "s.csv").notes
    assert ("Windows-1252: 'A café opens,1'" in encoding, columns) == (True, "Columns not used: 'seed'")


@limits(max_examples=150)
@given(prompt=st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, prompt):
    content = json.dumps({"prompt": prompt}, ensure_ascii=False)
    assert rows(tmp_path_factory.getbasetemp(), "any.jsonl", content)[0].prompt == prompt


@limits(max_examples=60)
@given(
    prompts=st.lists(st.text(' ,;|\t"\nab', min_size=1).map(lambda text: f"{text}a".strip()), min_size=1, max_size=4),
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
