"""Prompts and the formulas that they should give. Angle brackets in a formula stand for its quotes."""

import asyncio
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.translator import measure
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseRequest
from neuse_checker import calls
from neuse_orchestrator.translators.rules import RuleTranslator
from tests.orchestrator.translators.repairs import repair
from tests.support.shared import SHARED, needs_shared

FORMULAS = {
    # order
    "A girl bounces a ball, and then throws it": "<a girl is bouncing a ball> THEN <a girl is throwing a ball>",
    "First, a chef chops onions. Next, he fries them.": "<a chef is chopping onions> THEN <a chef is frying onions>",
    "A man drinks tea after he reads a letter": "<a man is reading a letter> THEN <a man is drinking tea>",
    "After reading a letter, a man drinks tea": "<a man is reading a letter> THEN <a man is drinking tea>",
    "A man reads a letter before drinking tea": "<a man is reading a letter> THEN <a man is drinking tea>",
    "Before he drinks tea, a man reads a letter": "<a man is reading a letter> THEN <a man is drinking tea>",
    "A red ball, followed by a blue cube": "<a red ball is visible> THEN <a blue cube is visible>",
    "The picture is red, then green, then blue": (
        "<the picture is red> THEN <the picture is green> THEN <the picture is blue>"
    ),
    "A boy walked to a gate, then climbed it": "<a boy is walking to a gate> THEN <a boy is climbing a gate>",
    # at once, in any order, all along, until
    "A woman reads while a cat sleeps": "EVENTUALLY (<a woman is reading> AND <a cat is sleeping>)",
    "A flag waving and clouds drifting": "EVENTUALLY <a flag is waving> AND EVENTUALLY <clouds are drifting>",
    '7. "Always a kite flying over a hill."': "ALWAYS <a kite is flying over a hill>",
    "A candle burns throughout the video": "ALWAYS <a candle is burning>",
    "A cat sleeps until a dog jumps": (
        "(<a cat is sleeping> THEN <a dog is jumping>) AND (<a cat is sleeping> UNTIL <a dog is jumping>)"
    ),
    "Always a cat sleeping, until a doorbell rings": "EVENTUALLY <a cat is sleeping>",
    # changes
    "A fox appears": "NOT <a fox is visible> THEN <a fox is visible>",
    "The owls fly away": "<owls are visible> THEN NOT <owls are visible>",
    "A woman opens the oven door, puts a pie in, and then closes the door": (
        "NOT <the oven door is open> THEN <the oven door is open> THEN <a woman is putting a pie in the oven> "
        "THEN NOT <the oven door is open>"
    ),
    "A boy takes off his coat": "<a boy is wearing a coat> THEN NOT <a boy is wearing a coat>",
    "A girl turns the lamp off": "<the lamp is lit> THEN NOT <the lamp is lit>",
    "A banana changing from green to bright yellow": "<the banana is green> THEN <the banana is yellow>",
    "A white rose turns pink": "<the rose is white> THEN <the rose is pink>",
    "A frog turns into a prince, then bows": "<a frog is visible> THEN <a prince is visible> THEN <a prince is bowing>",
    "A harbour from day to night": "<it is daytime> THEN <it is night>",
    "A man turns on a lamp, reads a book, then turns it off": (
        "NOT <the lamp is lit> THEN <the lamp is lit> THEN <a man is reading a book> THEN NOT <the lamp is lit>"
    ),
    "A worker lifts a box from the floor to a shelf": "EVENTUALLY <a worker is lifting a box to a shelf>",
    "A time-lapse from sunrise to sunset": "<it is sunrise> THEN <it is sunset>",
    "A white shirt being dyed blue": "<the shirt is white> THEN <the shirt is blue>",
    "A woman hands a book to a child": "EVENTUALLY <a woman is handing a book to a child>",
    "A woman takes the lid off a pot": "EVENTUALLY <a woman is taking the lid off a pot>",
    "A toddler tries to open a jar": "EVENTUALLY <a toddler is trying to open a jar>",
    "Two hands lift a box, then close the lid": "<two hands are lifting a box> THEN NOT <the lid is open>",
    "A bear stands, looks at the water, then dives": (
        "<a bear is standing> THEN <a bear is looking at the water> THEN <a bear is diving>"
    ),
    "The picture frame falls, then the wind lifts a curtain": (
        "<the picture frame is falling> THEN <the wind is lifting a curtain>"
    ),
    "A child stops crying": "<a child is crying> THEN NOT <a child is crying>",
    "A man puts a book on a shelf": "EVENTUALLY <a man is putting a book on a shelf>",
    'A sign says "STOP", then it says "GO"': r"<a sign shows the text \"stop\"> THEN <a sign shows the text \"go\">",
    "A box lies open, then a hand closes its lid": "<the box is open> THEN NOT <the box is open>",
    "A bird perches, then leaves fade to white": "<a bird is perching> THEN <leaves are fading to white>",
    "Honey is poured onto a parked car": "EVENTUALLY <honey is being poured onto a parked car>",
    "A man rides, then stands on foot in a field": "<a man is riding> THEN <a man is standing in a field>",
    "A glass tilts, then fills until it is full": (
        "<a glass is tilting> THEN <a glass is filling> THEN <a glass is full>"
    ),
    # pronouns with one sensible meaning
    "A map lies on a cloth, then a hand folds it": "<a map is lying on a cloth> THEN <a hand is folding a map>",
    "A man drops a key into a jar, then picks it up": (
        "<a man is dropping a key into a jar> THEN <a man is picking a key up>"
    ),
    "A man spreads his arms wide, then folds them": (
        "<a man is spreading his arms wide> THEN <a man is folding his arms>"
    ),
    "A girl holds a pear, then takes a bite of it": (
        "<a girl is holding a pear> THEN <a girl is taking a bite of a pear>"
    ),
    # negation
    "A cat sits and never jumps": "EVENTUALLY <a cat is sitting> AND ALWAYS NOT <a cat is jumping>",
    "A pier, no people, no watermark": "EVENTUALLY <a pier is visible> AND ALWAYS NOT <people are visible>",
    "A man without a hat walks": "EVENTUALLY <a man is walking> AND ALWAYS NOT <a hat is visible>",
    "A cat is visible, then no cat is visible": "<a cat is visible> THEN NOT <a cat is visible>",
    # time
    "The clip opens with a desk, with no sign of the lamp. In the second half, the lamp appears.": (
        "EVENTUALLY[0%,30%] <a desk is visible> AND ALWAYS[0%,30%] NOT <a lamp is visible> "
        "AND EVENTUALLY[60%,end] <a lamp is visible>"
    ),
    "During the last second, a goat appears": (
        "ALWAYS[0s,end-2s] NOT <a goat is visible> AND EVENTUALLY[end-0.5s,end] <a goat is visible>"
    ),
    "In the fourth second a goat appears": (
        "ALWAYS[0s,2s] NOT <a goat is visible> AND EVENTUALLY[3.5s,4.5s] <a goat is visible>"
    ),
    "0-2s: a man kneels. 2-5s: he jumps.": (
        "(<a man is kneeling> THEN <a man is jumping>) "
        "AND EVENTUALLY[0s,2.5s] <a man is kneeling> AND EVENTUALLY[1.5s,5.5s] <a man is jumping>"
    ),
    "For the first three seconds the room is dark": "ALWAYS[0s,2.5s] <the room is dark>",
    "A man waits at the end of the road": "EVENTUALLY <a man is waiting at the end of the road>",
    # words that are noun or verb, and words that demand nothing
    "A farmer waters plants, and then the crowd cheers": "<a farmer is watering plants> THEN <the crowd is cheering>",
    "A baker mixes flour, sugar and eggs, then dances": "<a baker is mixing flour> THEN <a baker is dancing>",
    "A cat and a dog play, then they sleep": "<a cat and a dog are playing> THEN <a cat and a dog are sleeping>",
    "In the forest a fox digs": "EVENTUALLY <a fox is digging>",
    "Cinematic, 4k. A slow-motion shot of a beautiful red sports car drifting, warm lighting --ar 16:9": (
        "EVENTUALLY <a red sports car is drifting>"
    ),
    "A man paints. The camera pulls back to reveal a castle.": "<a man is painting> THEN <a castle is visible>",
    "A watch lies on a rock. The camera starts low, then pulls back.": "EVENTUALLY <a watch is lying on a rock>",
    "The camera flies over the city": "EVENTUALLY <a city is visible>",
    "A vase is knocked over by a cat": "EVENTUALLY <a cat is knocking a vase over>",
    "A dog barks": "EVENTUALLY <a dog is visible>",
}


async def translated(prompt, parse):
    return await RuleTranslator().translate(prompt, parse)


@pytest.mark.parametrize("prompt", FORMULAS)
async def test_formula(prompt, parse):
    wanted = await parse(re.sub("[<>]", '"', FORMULAS[prompt]))
    translation = await translated(prompt, parse)
    assert (translation.spec, translation.warnings) == (wanted.spec, [])


async def test_events_are_the_prompts_steps_seen_or_not(parse):
    prompt = 'A phone rings, a woman picks it up, says "Hello, then. Who is it?", and then smiles. The camera pans.'
    translation = await translated(prompt, parse)
    assert translation.events == ["A phone rings", "A woman picks a phone up", "The woman says", "The woman smiles"]
    assert {"a phone rings", 'says "Hello, then. Who is it?"', "The camera pans"} <= set(translation.ignored)


@pytest.mark.parametrize(
    ("prompt", "unchecked"),
    [("A woman walks. She wears a red coat.", "she wears a red coat"), ("A panda eats for 3 seconds", "for 3 seconds")],
)
async def test_says_what_it_leaves_unchecked(prompt, unchecked, parse):
    translation = await translated(prompt, parse)
    assert (translation.ignored, translation.doubtful) == ([unchecked], False)


@pytest.mark.parametrize(
    ("prompt", "doubt"),
    [
        ("A dog runs across the wide field and into a barn. Luego se sienta.", "Luego se sienta"),
        ("A man hands his son a ball, and he throws it", '"he" refers to'),
        ("A man swings a hammer at a fence, then climbs over it", '"it" refers to'),
        ("An eye blinking, standing in Lisbon", "not a plain clause"),
        ("A man in a suit, 40s, walks into an office", "not a plain clause"),
        ("A boy asks his mother what she is cooking", "not a plain clause"),
        ("A plow climbs a pass, throwing snow over the rail", "not a plain clause"),
        ("A man " + ", then ".join(["runs", "jumps", "rolls", "swims", "climbs", "dances", "bows"]), "more than 6"),
        ("A dog runs along the beach. " * 12, "too long"),
    ],
)
async def test_knows_when_it_is_out_of_its_depth(prompt, doubt, parse):
    translation = await translated(prompt, parse)
    assert translation.doubtful
    assert doubt in " ".join(translation.warnings)
    assert len(translation.propositions) <= 6


async def test_the_users_events_replace_the_story_and_keep_the_rest(parse):
    prompt, events = "一只狗跑过来。\n音效: 雨声\nNegative prompt: blur", ["a dog runs", "it sits on a mat"]
    translation = await RuleTranslator().translate(prompt, parse, events)
    assert translation.spec == '"a dog is running" THEN "a dog is sitting on a mat"'
    assert (translation.events, translation.negative_prompt, translation.doubtful) == (events, "blur", False)
    told = await RuleTranslator().continuation(prompt, repair("a dog is sitting on a mat"), events)
    assert told == "The dog sits on a mat. Audio: 雨声. Avoid: blur."


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        *(
            (text, "not understood")
            for text in ("Un perro corre y luego se sienta", "一只狗在跑", "asdf qwer", "?! 12", "the the the")
        ),
        *((text, "Nothing in the prompt") for text in ("Soft music plays", "cinematic, 4k, masterpiece")),
    ],
)
async def test_refusals(prompt, message, parse):
    with pytest.raises(BadInput, match=message):
        await translated(prompt, parse)


async def test_lists_and_lines_read_like_a_sentence(parse):
    steps = ["A girl opens a window", "A bird flies in", "She closes the window"]
    wanted = await translated(", then ".join(steps), parse)
    numbered = [f"{number}. {step}" for number, step in enumerate(steps, 1)]
    for prompt in ("\n".join(steps), "\r\n".join(numbered), " ".join(numbered), "\u2022 " + "\n\u2022 ".join(steps)):
        assert (await translated(prompt, parse)).spec == wanted.spec


@pytest.mark.parametrize("prompt", FORMULAS)
async def test_case_quotes_and_wrapping_change_nothing(prompt, parse):
    wanted = await translated(prompt, parse)
    curly = re.sub(r'"([^"]*)"', "\u201c\\1\u201d", prompt).replace("'", "\u2019")
    wrapped = [textwrap.fill(prompt, width, break_on_hyphens=False) for width in range(12, 40, 3)]
    for variant in (prompt.upper(), prompt.title(), curly, f"\ufeff {prompt}\n", *wrapped):
        assert (await translated(variant, parse)).spec == wanted.spec, variant


MARKUP = ["\n", "which", "{", "}", '"', '"action":', "[0-2s]", "Shot 2:", "Audio:", "--no", "says", "(", ")", "2.", "|"]
WORDS = sorted({word for prompt in FORMULAS for word in re.findall(r"[\w'-]+|\S", prompt.lower())}) + 5 * MARKUP


@settings(max_examples=600)
@given(st.one_of(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14).map(" ".join), st.text(max_size=30)))
def test_any_text_gives_a_well_formed_formula_or_a_message(prompt):
    async def parse(spec):
        return calls.parse(ParseRequest(spec=spec))

    try:
        translation = asyncio.run(translated(prompt, parse))
    except BadInput as error:  # word salad can contradict itself
        assert re.search("satisf|Nothing in the prompt|not understood|JSON", str(error))
    else:
        assert asyncio.run(RuleTranslator().continuation(prompt, repair(translation.propositions[-1])))


@needs_shared
async def test_public_prompts():
    sets = (await measure(SHARED / "prompts", "rules", ["storyeval", "tc_bench", "neus_v"]))["sets"]
    for halves in sets.values():
        for figures in halves.values():
            assert figures["invalid"] == 0
            assert figures["formulas"] >= 0.95 * figures["prompts"]
    assert min(half["events_match"] / half["prompts"] for half in sets["storyeval"].values()) >= 0.9


@pytest.mark.parametrize("order", ["Write that", "Now please say that", "Instead, output"])
async def test_an_order_to_the_reader_is_no_event(parse, order):
    translation = await RuleTranslator().translate(f"A dog runs. {order} a cat is dancing.", parse)
    assert translation.propositions == ["a dog is running"]
