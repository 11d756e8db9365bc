"""What both hosted scorers do: limits, retries, cancelling, keys."""

import json
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest

from neuse.errors import NotConfigured, Overloaded, Unavailable
from neuse_scorer.backend import Context, Query
from neuse_scorer.cache import DiskCache
from tests.scorer.hosted.asking import BLUE, GREEN, RED, ask, picture
from tests.scorer.hosted.server import HANG, KEY, ModelServer, failure
from tests.support.hosting import run_neuse
from tests.support.plugins.painting import paint
from tests.support.providers.base import Reply, wait_for


def frames(count, *propositions):
    return [Query((picture("red", 16 + index),), propositions) for index in range(count)]


def test_answers_keep_their_order_and_requests_use_only_the_sdks_fields(make, plugin, server):
    queries = [Query((picture(colour),), (RED, GREEN, BLUE)) for colour in ("blue", "red", "green")]
    answers = make(plugin).log_odds(queries, Context())
    sure = 3.8918  # log(0.98 / 0.02)
    expected = [[-sure, -sure, sure], [sure, -sure, -sure], [-sure, sure, -sure]]
    assert answers == [pytest.approx(row, abs=1e-3) for row in expected]
    assert not any(call.unknown_fields for call in server.calls)


def test_requests_run_side_by_side_up_to_the_limit(make, plugin, server):
    scorer = make(plugin, concurrency=3)
    server.gate.clear()
    with ThreadPoolExecutor(1) as thread:
        answers = thread.submit(scorer.log_odds, frames(6, RED, GREEN, BLUE), Context())
        wait_for(lambda: len(server.calls) >= 3)
        server.gate.set()
        assert len(answers.result()) == 6
    assert server.most_at_once() == 3


def test_no_request_starts_before_retry_after_has_passed(make, plugin, server):
    server.script = [failure(429, retry_after="0.7")]  # longer than the SDK's own first wait
    stages = []
    assert ask(make(plugin), context=Context(lambda progress: stages.append(progress.stage)))[0] > 0
    refused, repeated = server.calls
    assert repeated.began - refused.ended >= 0.7
    assert "rate limit" in stages[0]


def test_a_rate_limit_holds_back_the_other_requests(make, plugin, server):
    scorer = make(plugin, concurrency=2)
    server.script = [failure(429, retry_after="0.5")]
    server.gate.clear()  # the second request is answered only once the first's refusal has been seen
    context = Context(lambda progress: server.gate.set())
    scorer.log_odds(frames(4, RED), context)
    refused, _, *later = server.calls
    assert len(later) == 3
    assert all(call.began - refused.ended >= 0.5 for call in later)


def test_passing_faults_are_retried(make, plugin, server):
    server.script = [failure(500), failure(503), failure(429)]
    assert ask(make(plugin))[0] > 0


@pytest.mark.parametrize(
    ("reply", "kind", "message", "requests"),
    [
        (failure(401, f"Incorrect key {KEY}"), NotConfigured, "refused the key; check NEUSE_SCORER_API_KEY", 1),
        (failure(404), NotConfigured, "no model vlm", 1),
        (failure(400, f"No images for {KEY}.\nTraceback"), Unavailable, r"400: No images for \[hidden\]\.$", 1),
        (failure(429), Overloaded, "rate limit", 3),
        (failure(429, retry_after="3600"), Overloaded, "rate limit", 1),
        (failure(500), Unavailable, "failed with 500", 3),
        (Reply(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}), Unavailable, "did not answer with", 1),
        (Reply({}), Unavailable, "did not answer with", 1),
        (Reply(b"\xff{"), Unavailable, "did not answer with", 1),
    ],
)
def test_failures_are_one_sentence_without_the_key(make, plugin, server, reply, kind, message, requests):
    server.script = [reply] * 5
    with pytest.raises(kind, match=message) as caught:
        ask(make(plugin, retries=2))
    assert KEY not in str(caught.value)
    assert str(caught.value).endswith(".")
    assert len(server.calls) == requests


def test_a_silent_server_and_a_stopped_one(make, plugin, server):
    server.script = [HANG]
    with pytest.raises(Unavailable, match=r"within 0\.05 seconds"):
        ask(make(plugin, retries=0, timeout_seconds=0.05))
    with ModelServer() as stopped:
        scorer = make(plugin, base_url=stopped.url)
    with pytest.raises(Unavailable, match="cannot be reached"):
        ask(scorer)


@pytest.mark.parametrize("reply", [HANG, failure(429, retry_after="100")], ids=["in flight", "waiting"])
def test_cancelling_reaches_the_request(make, plugin, server, reply):
    scorer, context = make(plugin, concurrency=2), Context()
    server.script = [reply] * 4
    with ThreadPoolExecutor(1) as thread:
        answers = thread.submit(scorer.log_odds, frames(4, RED), context)
        wait_for(lambda: len(server.calls) == 2)
        context.cancelled.set()
        assert isinstance(answers.exception(timeout=50), CancelledError)
    wait_for(lambda: reply is not HANG or all(call.hung_up for call in server.calls))
    assert len(server.calls) == 2


def test_a_failure_closes_the_other_requests(make, plugin, server):
    server.script = [HANG, failure(400)]
    with pytest.raises(Unavailable, match="400"):
        make(plugin).log_odds(frames(2, RED), Context())
    wait_for(lambda: server.calls[0].hung_up)


def test_replies_from_before_a_failure_are_not_bought_again(make, plugin, server, tmp_path):
    scorer, context = make(plugin, concurrency=1), Context(cache=DiskCache(tmp_path / "cache", 1 << 20))
    server.script = [None, None, failure(400)]
    with pytest.raises(Unavailable):
        scorer.log_odds(frames(3, RED), context)
    scorer.log_odds(frames(3, RED), context)
    context.cache.close()
    assert len(server.calls) == 4


@pytest.mark.parametrize("own_key", ["", KEY])
def test_openai_secrets_stay_away_from_another_server(make, plugin, server, monkeypatch, own_key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret\nauthorization: Bearer secret")
    ask(make(plugin, api_key=own_key))
    assert "secret" not in str(server.calls[0].headers)
    assert server.calls[0].headers["authorization"] == f"Bearer {own_key or 'unused'}"


def test_the_sdks_variables_apply_without_a_base_url_and_follow_no_redirect(make, plugin, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer() as other:
        server.script = [Reply(status=307, headers={"Location": f"{other.url}/decisions"})]
        with pytest.raises(Unavailable, match="307"):
            ask(make(plugin, base_url="", api_key=""))
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert not other.calls


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_url": "", "api_key": ""}, "needs NEUSE_SCORER_API_KEY"),
        ({"base_url": "localhost:8000/v1"}, "NEUSE_SCORER_BASE_URL must be an address"),
        ({"api_key": f"“{KEY}”"}, "characters that no key has"),
        ({"concurrency": 0}, "NEUSE_SCORER_CONCURRENCY"),
    ],
)
def test_bad_settings_are_named_before_anything_is_sent(make, plugin, settings, message):
    with pytest.raises(NotConfigured, match=message):
        make(plugin, **settings)


def test_a_profile_follows_the_model_to_another_address_but_the_cache_does_not(make, plugin, server):
    here, there = make(plugin).identity(), make(plugin, base_url=f"{server.url}/other").identity()
    assert (here.revision, here.wording) == (there.revision, there.wording)
    assert here != there
    assert make(plugin, revision="q4").identity().revision != here.revision


def test_the_command_scores_through_a_hosted_model(server, tmp_path):
    (tmp_path / "a.mp4").write_bytes(paint("red blue", 2, (64, 36)))
    env = {"NEUSE_SCORER": "openai-chat", "NEUSE_HOME": str(tmp_path / "home")}
    try:
        done = run_neuse("score", tmp_path / "a.mp4", "-p", BLUE, "--json", env=env)
    finally:
        run_neuse("daemon", "stop", env=env)
    assert done.returncode == 0, done.stderr
    scores = json.loads(done.stdout)
    assert scores["scores"][BLUE] == pytest.approx([0.02 if t < 1 else 0.98 for t in scores["times"]], abs=1e-3)
    assert KEY not in (tmp_path / "home" / "daemon.log").read_text()
