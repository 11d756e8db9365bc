"""What each API is asked, and how its replies are read."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse.errors import NotConfigured, Unavailable
from neuse_scorer.backend import Context, Query
from neuse_scorer.backends.openai_chat import Candidate, yes_log_odds
from neuse_scorer.cache import DiskCache
from tests.scorer.hosted.asking import BLUE, GREEN, RED, ask, picture
from tests.scorer.hosted.server import completion, decision, failure
from tests.support.providers.base import Reply


def test_chat_sends_the_same_images_first_and_one_question_ahead_of_the_rest(make, server):
    make("openai-chat").log_odds([Query((picture("red"), picture("blue")), (RED, GREEN, BLUE))], Context())
    first, *others = server.calls
    *images, question = first.body["messages"][0]["content"]
    assert [part["type"] for part in images] == ["image_url"] * 2
    assert RED in question["text"]
    assert "playing order" in question["text"]
    for call in others:
        assert call.body["messages"][0]["content"][:-1] == images
        assert call.began >= first.ended


@pytest.mark.parametrize(
    ("chances", "odds"),
    [
        ({"Yes": 0.5, " yes": 0.2, "YES": 0.1, "No": 0.1, "▁no": 0.1}, 4),
        ({"No": 0.6, "Yesterday": 0.2, "yes": 0.1, "Not": 0.1}, 1 / 6),
        ({"Yes": 0.9, "The": 0.02, "It": 0.01}, 90),
        ({"Yes": 0.9, "It": 0.01, "No": 0}, 90),  # sent as -9999
        ({"No": 0.99}, 1 / 99),
        ({"Yes": 1}, 1e9),
    ],
)
def test_chat_odds(make, server, chances, odds):
    server.script = [completion(chances)]
    assert ask(make("openai-chat")) == [pytest.approx(math.log(odds))]


@given(st.dictionaries(st.sampled_from(["Yes", "yes", "No", "no", "I"]), st.floats(-9999, 0), min_size=1))
def test_swapping_yes_and_no_mirrors_a_finite_answer(logprobs):
    swap = {"Yes": "No", "No": "Yes", "yes": "no", "no": "yes", "I": "I"}
    answer = yes_log_odds([Candidate(token=token, logprob=value) for token, value in logprobs.items()])
    mirrored = yes_log_odds([Candidate(token=swap[token], logprob=value) for token, value in logprobs.items()])
    assert answer is mirrored is None or (math.isfinite(answer) and answer == pytest.approx(-mirrored, abs=1e-9))


def with_logprobs(logprobs):
    reply = completion()
    reply.body["choices"][0]["logprobs"] = logprobs
    return reply


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (completion(), NotConfigured, "no log-probabilities"),
        (with_logprobs({"content": []}), NotConfigured, "no log-probabilities"),
        (with_logprobs({"content": [{"token": "Yes", "logprob": 0, "top_logprobs": []}]}), NotConfigured, "no log-p"),
        (completion({"The": 0.9, "It": 0.1}), Unavailable, "neither yes nor no about 'the picture is red'"),
        (completion({"<think>": 0.999, "Yes": 1e-4, "No": 1e-6}), Unavailable, "began with '<think>'"),
        (completion({"Yes": 0.9}, refusal="I cannot help."), Unavailable, "refused to judge 'the picture is red'"),
        (completion({"Yes": 0.9}, finish_reason="content_filter"), Unavailable, "refused"),
        (completion({"Yes": math.nan}), Unavailable, "did not answer with a chat completion"),
        (Reply({"choices": []}), Unavailable, "did not answer with a chat completion"),
    ],
)
def test_chat_replies_that_are_no_score(make, server, reply, kind, message):
    server.script = [reply]
    with pytest.raises(kind, match=message):
        ask(make("openai-chat"))


@pytest.mark.parametrize(
    ("model", "effort", "cached"),
    [
        ("gpt-4.1", None, False),
        ("gpt-oss-vl", None, False),
        ("gpt-5.4-mini", "none", False),
        ("gpt-6-luna", "none", True),
    ],
)
def test_only_models_that_know_a_field_are_sent_it(make, server, model, effort, cached):
    ask(make("openai-chat", model=model))
    (call,) = server.calls
    assert call.body.get("reasoning_effort") == effort
    assert ("prompt_cache_options" in call.body) == cached
    assert ("prompt_cache_breakpoint" in call.body["messages"][0]["content"][0]) == cached
    assert not call.unknown_fields


def test_extra_fields_are_sent_and_call_for_their_own_profile(make, server):
    plain = make("openai-chat").identity()
    scorer = make("openai-chat", extra_body='{"top_logprobs": 5, "chat_template_kwargs": {"enable_thinking": false}}')
    ask(scorer)
    assert server.calls[0].body["top_logprobs"] == 5
    assert server.calls[0].body["chat_template_kwargs"] == {"enable_thinking": False}
    assert scorer.identity().wording != plain.wording
    with pytest.raises(NotConfigured, match="NEUSE_SCORER_EXTRA_BODY"):
        make("openai-chat", extra_body="thinking=off")


def test_only_decisions_has_a_default_model(make):
    assert make("openai-decisions", model="").identity().model == "gpt-6-luna"
    with pytest.raises(NotConfigured, match="NEUSE_SCORER_MODEL"):
        make("openai-chat")


def test_decisions_asks_once_for_a_frame_and_certainty_stays_finite(make, server):
    server.script = [decision(1, 0.75, 0)]
    assert ask(make("openai-decisions"), RED, GREEN, BLUE) == pytest.approx(
        [math.log(199), math.log(3), -math.log(199)]
    )
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (decision(0.9, None), "refused to judge 'the picture is green'"),
        (decision(0.9), "a decision for each question"),
        (decision(0.9, 1.5), "a decision for each question"),
        (Reply({"answers": [{"type": "predicate", "probability": None}] * 2}), "a decision for each question"),
    ],
)
def test_decisions_that_are_no_score(make, server, reply, message):
    server.script = [reply]
    with pytest.raises(Unavailable, match=message):
        ask(make("openai-decisions"), RED, GREEN)


def test_each_request_is_counted_and_an_answer_from_the_cache_is_not(make, server, plugin, tmp_path):
    scorer, context = make(plugin), Context(cache=DiskCache(tmp_path / "cache.db", 1 << 20))
    for _ in range(2):
        ask(scorer, RED, BLUE, context=context)
    (usage,) = context.usage
    assert usage.requests == usage.input_tokens == usage.output_tokens == len(server.calls) <= 2


def test_loading_finds_a_wrong_key(make, server, plugin):
    server.script = [failure(401)]
    with pytest.raises(NotConfigured, match="refused the key"):
        make(plugin).load(Context())
    make(plugin).load(Context())
    assert len(server.calls) == 2


def test_a_gpt_4_that_is_gone_names_its_successor(make, server):
    server.script = [failure(404)]
    with pytest.raises(NotConfigured, match="NEUSE_SCORER_MODEL=gpt-6-luna"):
        ask(make("openai-chat", model="gpt-4o"))
