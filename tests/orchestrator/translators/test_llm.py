import pytest

from neuse.errors import BadInput, NotConfigured, Overloaded, Unavailable
from neuse_orchestrator.translators.llm import TRIES, LlmTranslator
from tests.orchestrator.translators.chat_server import SILENCE, ChatServer, answer, completion, failure

DOG = answer(["a dog is visible"])
KEY = "sk-own-0123456789"


async def test_sends_the_story_alone_and_asks_for_strict_structured_output(chat, parse):
    chat.script = [DOG]
    await LlmTranslator().translate("Wide shot, a dog. Audio: rain --ar 16:9", parse)
    (request,) = chat.requests
    shape = request["response_format"]["json_schema"]
    assert request["model"] == "small-model"
    assert shape["strict"] is True
    assert shape["schema"]["additionalProperties"] is False
    assert set(shape["schema"]["required"]) == set(shape["schema"]["properties"])
    assert request["messages"][-1]["content"] == "1. a dog."


async def test_asks_again_and_counts_what_that_used(chat, parse):
    chat.script = [completion("Sure! Here it is"), answer(), DOG]
    translation = await LlmTranslator().translate("A dog", parse)
    assert translation.spec == 'EVENTUALLY "a dog is visible"'
    assert "not the JSON asked for" in chat.requests[-1]["messages"][-1]["content"]
    (usage,) = translation.usage
    assert (usage.purpose, usage.requests, usage.input_tokens, usage.output_tokens) == ("translation", 3, 2100, 60)


async def test_a_prompt_is_paid_for_once_and_always_read_alike(chat, parse):
    chat.script = [answer(["a dog is running"]), answer(["a dog is sitting"])]
    first, second = [await LlmTranslator().translate("A dog runs or sits", parse) for _ in range(2)]
    assert (second.spec, list(second.usage), len(chat.requests)) == (first.spec, [], 1)


@pytest.mark.parametrize("reply", [answer("dog"), completion('{"1": ["a d', finish_reason="length"), completion()])
async def test_gives_up_after_a_few_tries(reply, chat, parse):
    chat.script = [reply]
    with pytest.raises(Unavailable, match="no usable answer in 3 tries"):
        await LlmTranslator().translate("A dog", parse)
    assert len(chat.requests) == TRIES


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (completion(refusal="I cannot help."), BadInput, "refused the prompt"),
        (completion(finish_reason="content_filter"), BadInput, "refused the prompt"),
        (failure(401, f"Incorrect key {KEY}"), NotConfigured, "refused the key"),
        (failure(404, "no such model"), NotConfigured, "no model small-model"),
        (failure(429, "slow down"), Overloaded, "rate limit"),
        (failure(400, f"json_schema is unsupported for {KEY}"), Unavailable, "400: json_schema is unsupported"),
        ((502, "text/html", f"<html>{KEY}</html>"), Unavailable, "failed with 502"),
        ((200, "text/html", "<html>Welcome</html>"), Unavailable, "chat completion"),
        ((200, "application/json", '{"choices": []}'), Unavailable, "chat completion"),
        ((200, "application/json", "{"), Unavailable, "chat completion"),
    ],
)
async def test_failures_are_one_sentence_without_the_key(reply, kind, message, chat, parse, monkeypatch):
    monkeypatch.setenv("NEUSE_LLM_API_KEY", KEY)
    chat.script = [reply]
    with pytest.raises(kind, match=message) as caught:
        await LlmTranslator().translate("A dog", parse)
    assert KEY not in str(caught.value)
    assert str(caught.value).endswith(".")
    assert len(chat.requests) <= 2


async def test_a_silent_server_times_out(chat, parse, monkeypatch):
    monkeypatch.setenv("NEUSE_LLM_TIMEOUT_SECONDS", "0.05")
    chat.script = [SILENCE]
    with pytest.raises(Unavailable, match=r"within 0\.05 seconds"):
        await LlmTranslator().translate("A dog", parse)


async def test_a_server_that_has_stopped(chat, parse, monkeypatch):
    with ChatServer() as stopped:
        monkeypatch.setenv("NEUSE_LLM_BASE_URL", stopped.url)
    with pytest.raises(Unavailable, match="cannot be reached"):
        await LlmTranslator().translate("A dog", parse)


@pytest.mark.parametrize("own_key", ["", KEY])
async def test_openai_secrets_stay_away_from_another_server(own_key, chat, parse, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: secret\nauthorization: Bearer secret")
    monkeypatch.setenv("NEUSE_LLM_API_KEY", own_key)
    chat.script = [DOG]
    await LlmTranslator().translate("A dog", parse)
    assert "secret" not in str(chat.headers[0])
    assert chat.headers[0]["Authorization"] == f"Bearer {own_key or 'unused'}"


async def test_falls_back_on_the_sdks_own_variables(chat, parse, monkeypatch):
    monkeypatch.delenv("NEUSE_LLM_BASE_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    chat.script = [DOG]
    await LlmTranslator().translate("A dog", parse)
    assert chat.headers[0]["Authorization"] == f"Bearer {KEY}"


async def test_missing_settings_are_named(parse, monkeypatch):
    with pytest.raises(NotConfigured, match="NEUSE_LLM_MODEL"):
        LlmTranslator()
    monkeypatch.setenv("NEUSE_LLM_MODEL", "small-model")
    with pytest.raises(NotConfigured, match="NEUSE_LLM_API_KEY"):
        await LlmTranslator().translate("A dog", parse)
