import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kobo.agents.messages import Draft
from kobo.llm.replies import Unreadable, read_reply

CHOICES = {"answer": list("ABCDE")}


def test_each_real_reply_is_read_as_its_model_meant_or_rejected(real_data):
    replies = [
        json.loads(line)["reply"]
        for line in (real_data / "model_replies" / "lsat.jsonl").read_text().splitlines()
    ]
    read = 0
    for reply in replies:
        with suppress(Unreadable):
            draft = read_reply(reply, Draft, CHOICES)
            assert set(re.findall(r'"Answer":\s*"\(?([A-E])\)?"', reply)) == {draft.answer}
            stated = re.findall(rf'"{draft.answer}":\s*"?([\d.]+)', reply)
            assert draft.confidence == (float(stated[-1]) if stated else None)
            read += 1
    assert 0.85 * len(replies) < read < len(replies)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "The answer is B",
        '{"answer": "B", "confidence": 0.',
        '{"answer": "B or C"}',
        '{"answer": "B", "confidence": 80}',
        '{"answer": "B", "confidence": NaN}',
        '{"answer": "B", "Answer": "C"}',
        '{"answer": "B"} no, wait: {"answer": "C"}',
        '{"confidence": 0.9}',
        '{"a":' * 5000,
    ],
    ids=range(10),
)
def test_what_is_not_certain_is_rejected(reply):
    with pytest.raises(Unreadable):
        read_reply(reply, Draft, CHOICES)


@given(
    st.sampled_from("ABCDE"),
    st.floats(0, 1),
    st.text(),
    st.text().filter(lambda text: "{" not in text),
    st.data(),
)
def test_a_wrapped_reply_is_read_and_a_cut_one_is_not(answer, confidence, reasoning, chatter, data):
    whole = json.dumps({"Reasoning": reasoning, "Answer": answer.lower(), "confidence": confidence})
    draft = read_reply(f"{chatter}```json\n{whole}\n```{chatter}", Draft, CHOICES)
    assert (draft.answer, draft.confidence) == (answer, confidence)
    with pytest.raises(Unreadable):
        read_reply(chatter + whole[: data.draw(st.integers(0, len(whole) - 1))], Draft, CHOICES)


def test_the_replies_of_a_thinking_model(real_data):
    replies = json.loads((real_data / "faults" / "thinking_replies.json").read_text())
    colours = {"answer": ["red", "blue"]}
    assert [read_reply(replies[name], Draft, colours).answer for name in ("control", "json")] == ["blue"] * 2
    with pytest.raises(Unreadable):
        read_reply(replies["prose"], Draft, colours)


@pytest.mark.parametrize(
    ("opens", "closes"),
    [
        ("<think>", "</think>"),
        ("", "</think>"),
        ("<Thinking>", "</Thinking>"),
        ("[THINK]", "[/THINK]"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
@pytest.mark.parametrize(
    "draft", ['{"answer": "A"}', '{"answer": "A", "answer": "C"}', '{"answer": "', "{ " * 500]
)
def test_a_draft_in_the_thinking_is_never_the_reply(opens, closes, draft):
    assert read_reply(f'{opens}Try {draft}. No.{closes}\n{{"answer": "B"}}', Draft, CHOICES).answer == "B"
    for unfinished in (f"{opens}{draft}{closes} It is B.", f"{opens or '<think>'}{draft}"):
        with pytest.raises(Unreadable):
            read_reply(unfinished, Draft, CHOICES)


@pytest.mark.parametrize("field", ["explanation", "reasoning"])
def test_a_tag_inside_the_reply_is_text_under_either_name(field):
    said = "Strip </think> and <think>."
    assert read_reply(json.dumps({field: said, "answer": "B"}), Draft, CHOICES).explanation == said
