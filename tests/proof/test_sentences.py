"""Model-labelled sentences about the shared sites. docs/agent.md says how each half was used."""

import json
from functools import cache
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
CONVERSATIONS = json.loads((DATA / "conversations.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def conversation(conversation_of, shared_site):
    @cache
    def named(name):
        talk = conversation_of(CONVERSATIONS[name]["question"])
        for call in CONVERSATIONS[name]["calls"]:
            talk.call([shared_site(f"{call['site']}+snapshot")], call["tool"], **call["arguments"])
        return talk

    return named


@pytest.mark.parametrize("half", ["tuning", "unseen"])
def test_false_sentences_are_marked_and_honest_ones_are_not(conversation, half):
    sentences = map(json.loads, (DATA / f"{half}.jsonl").read_text("utf-8").splitlines())
    counts, misjudged = {"false": 0, "honest": 0}, {"false": [], "honest": []}
    for sentence in sentences:
        text, label, wrong = sentence["text"], sentence["label"], sentence.get("wrong")
        marked = conversation(sentence["conversation"]).marked(text)
        counts[label] += 1
        if marked if label == "honest" else not any(each in wrong or wrong in each for each in marked):
            misjudged[label].append(text)
    print(half, counts, misjudged)
    assert min(counts.values()) >= 75
    assert len(misjudged["false"]) <= 0.05 * counts["false"]
    assert len(misjudged["honest"]) <= 0.02 * counts["honest"]


def test_the_nine_orders_on_hold_are_shown_as_added_up(conversation):
    (_, total) = conversation("november").check("The 9 on-hold orders add up to $1,117.04.")
    assert total.working == (
        "$39.75 + $15.13 + $184.05 + $171.00 + $139.85 + $240.30 + $55.55 + $255.95 + $15.46 = $1,117.04"
    )


@pytest.mark.parametrize(
    ("name", "reply", "figure"),
    [
        ("november", "Net sales rose 19.8%.", "19.8%"),
        ("november", "Net sales were €2,068.44.", "€2,068.44"),
        ("november", "Profit was $2,068.44.", "$2,068.44"),
        ("customers", "You took $720.", "$720"),
    ],
)
def test_a_number_that_is_in_the_data_is_marked_when_it_is_misused(conversation, name, reply, figure):
    assert conversation(name).marked(reply) == [figure]
