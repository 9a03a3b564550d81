import json
from datetime import UTC, datetime
from statistics import mean

import pytest

from kobo.importers.tools.promptfoo import TOOL
from kobo.records.refusals import Refusal

CHECK = {"type": "contains", "value": "chat"}
STATS = {"successes": 1, "failures": 0}


def result(index=0, *, success=True, test=None, **fields):
    return {
        "testIdx": index,
        "promptIdx": 0,
        "provider": {"id": "acme:small", "label": ""},
        "prompt": {"raw": "French for cat", "label": "French for {{word}}"},
        "testCase": {"vars": {"word": "cat"}, "assert": [CHECK]} | (test or {}),
        "response": {"output": "chat"},
        "gradingResult": {"pass": success, "reason": "Checked"},
        "success": success,
        "score": float(success),
    } | fields


def output(results, time="2025-03-01T09:00:00.000Z", **config):
    summary = {"version": 3, "timestamp": time, "prompts": [], "results": results, "stats": STATS}
    return {"evalId": f"eval-abc-{time[:19]}", "results": summary, "config": config}


@pytest.fixture
def read(tmp_path):
    def read(*records, score=None, **options):
        path = tmp_path / "out.json"
        path.write_text("\n".join(json.dumps(record, **options) for record in records))
        assert TOOL.recognises(path)
        return TOOL.read(path, score)

    return read


def outcomes(log):
    return [(call.status, call.correct) for call in log.calls]


def test_a_real_output_gives_its_own_pass_rates(real_data):
    path = real_data / "tool_logs/promptfoo/leads.json"
    assert TOOL.recognises(path)
    calls = TOOL.read(path, None).calls
    rates = {name: mean(c.correct for c in calls if c.agent == name) for name in {c.agent for c in calls}}
    assert rates == pytest.approx({"gemini-2.5-flash": 0.82, "haiku-4-5": 0.75, "gpt-4.1-nano": 0.40})
    assert (len(calls), len({c.question for c in calls}), len({c.variant for c in calls})) == (300, 100, 1)
    assert all(call.latency_seconds for call in calls)
    assert {call.agent for call in calls if call.cost_usd is None} == {"gemini-2.5-flash"}


def test_a_result_becomes_a_call(read):
    full = result(cost=0.25, latencyMs=1500, test={"metadata": {"topic": "pets", "caseId": "7"}})
    (call,) = read(output([full], description="Translation", tags={"env": "ci"})).calls
    assert call.question.startswith("word=cat ")
    assert (call.agent, call.variant, call.domain) == ("acme:small", "French for {{word}}", "Translation")
    assert (call.prompt, call.response, call.answer) == ("French for cat", "chat", None)
    assert (call.cost_usd, call.latency_seconds, call.tags) == (0.25, 1.5, {"env": "ci", "topic": "pets"})
    assert call.made_at == call.resolved_at == datetime(2025, 3, 1, 9, tzinfo=UTC)


def test_a_cost_of_0_and_the_time_to_read_the_cache_are_unknown(read):
    (call,) = read(output([result(cost=0, latencyMs=3, response={"output": {"a": 1}, "cached": True})])).calls
    assert (call.cost_usd, call.latency_seconds, call.response) == (None, None, '{"a": 1}')


@pytest.mark.parametrize("reasons", [({}, {}), ({"failureReason": 1}, {"failureReason": 2})])
def test_a_failed_assertion_is_wrong_an_error_a_failure_and_no_assertion_no_grade(read, reasons):
    wrong = result(0, success=False, error="Expected chat", **reasons[0])
    error = result(1, success=False, error="500", response={"error": "500"}, gradingResult=None, **reasons[1])
    unchecked = result(2, test={"assert": []}, gradingResult={"pass": True, "reason": "No assertions"})
    log = read(output([wrong, error, unchecked]))
    assert outcomes(log) == [("answered", 0), ("failed", None), ("answered", None)]
    assert "1 of 3" in log.notices[-1]


def test_the_user_may_choose_another_score_that_runs_from_0_to_1(read):
    scored = output([result(score=0.75, namedScores={"tone": 0.5, "words": 12})])
    assert [read(scored, score=name).calls[0].correct for name in (None, "score", "tone")] == [1, 0.75, 0.5]
    assert "'tone'" in read(scored).notices[0]
    for wanted in ("words", "missing"):
        with pytest.raises(Refusal, match=wanted) as refused:
            read(scored, score=wanted)
        assert refused.value.fixes == ({"score": "pass"},)


def test_different_tests_are_different_questions_even_in_other_files(read):
    tests = [
        {"description": "Row #1"},
        {"description": "Row #2"},
        {"description": "Row #1", "vars": {"word": "dog"}},
        {"description": "Row #1", "assert": [{"type": "is-json"}]},
    ]
    assert len({read(output([result(test=test)])).calls[0].question for test in tests}) == 4


def test_a_question_does_not_depend_on_its_place_or_on_earlier_replies(read):
    def question(index, reply):
        first = result(9, test={"options": {"storeOutputAs": "draft"}})
        variables = {"word": "cat", "draft": reply, "_conversation": [reply], "sessionId": reply}
        return read(output([first, result(index, test={"vars": variables})])).calls[1].question

    assert question(0, "one") == question(5, "another")


def test_repeats_and_runs_are_other_samples(read):
    first, second = (
        read(output([result(0), result(1)], f"2025-03-0{day}T09:00:00Z")).calls for day in (1, 2)
    )
    assert len({call.sample for call in [*first, *second]}) == 4
    assert len({call.question for call in [*first, *second]}) == 1
    assert read(output([result(1)], "2025-03-01T09:00:00Z")).calls == first[1:]


def test_a_prompt_file_is_known_by_its_text_and_not_its_folder(read):
    labels = ["/a/ask.txt: Say {{word}}", "C:\\b\\ask.txt: Say {{word}}", "/a/ask.txt: Shout {{word}}"]
    here, there, edited = (read(output([result(prompt={"label": each})])).calls[0].variant for each in labels)
    assert here == there != edited


def test_a_provider_listed_twice_is_two_variants(read):
    calls = read(output([result(promptIdx=1), result(promptIdx=0)])).calls
    assert [call.variant for call in calls] == ["French for {{word}} #2", "French for {{word}}"]


def test_json_lines_give_the_same_questions_and_stay_as_they_grow(read):
    lines = [result(0, id="a"), result(1, id="b", success=False), result(0, id="of another run")]
    calls = read(*lines).calls
    assert [call.correct for call in calls] == [1, 0, 1]
    assert read(lines[0]).calls == calls[:1]
    assert calls[0].question == read(output(lines)).calls[0].question


def test_a_line_written_again_at_the_end_counts_once(read):
    assert read(result(), result(id="a")).calls == read(result()).calls


def test_json_lines_belong_to_the_output_that_names_them(tmp_path):
    whole, lines = tmp_path / "run.json", tmp_path / "run.jsonl"
    lines.write_text(json.dumps(result()))
    for named, companions in [(["run.json"], []), (["run.json", "run.jsonl"], [lines])]:
        whole.write_text(json.dumps(output([result()], outputPath=named)))
        assert TOOL.companions(whole) == companions


def test_version_2_takes_its_tests_from_the_table(read):
    new = [result(0, test={"description": "easy"}), result(1, success=False, test={"description": "hard"})]
    body = [{"test": each["testCase"], "outputs": [{"gradingResult": each["gradingResult"]}]} for each in new]
    kept = ("provider", "prompt", "response", "gradingResult", "success")
    old = [{key: each[key] for key in kept} | {"vars": {"word": "cat"}} for each in reversed(new)]
    log = read({"results": {"version": 2, "results": old, "stats": STATS, "table": {"body": body}}})
    assert {c.question: c.correct for c in log.calls} == {
        c.question: c.correct for c in read(output(new)).calls
    }


@pytest.mark.parametrize(("cell", "grade"), [("[PASS] chat", 1), ("chat", None)])
def test_version_1_names_the_provider_in_the_prompt_and_the_grade_in_the_table(read, cell, grade):
    prompt = {"raw": "Say cat", "display": "[acme:small] Say {{word}}"}
    old = {"prompt": prompt, "vars": {"word": "cat"}, "response": {"output": "chat"}, "success": True}
    (call,) = read(
        {"version": 1, "results": [old], "stats": STATS, "table": {"body": [{"outputs": [cell]}]}}
    ).calls
    assert (call.agent, call.variant, call.correct, call.made_at) == (
        "acme:small",
        "Say {{word}}",
        grade,
        None,
    )


def test_an_output_is_recognised_with_sorted_keys_and_a_long_start(read):
    assert outcomes(read(output([result()], prompts=["x" * 10**5]), sort_keys=True)) == [("answered", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "successes,promptIdx\n1,2",
        '[{"promptIdx": 0, "prompt": "Hi", "provider": "acme", "success": true}]',
        '{"version": 3, "results": [{"model": "a", "correct": 1}], "stats": {"successes": 1}}',
        '{"successes": ',
    ],
)
def test_a_table_is_not_taken_for_an_output(tmp_path, text):
    (tmp_path / "table.json").write_text(text)
    assert not TOOL.recognises(tmp_path / "table.json")


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([], "no results"),
        ([result(prompt=None)], "not as promptfoo writes it"),
        ([result(metadata=json.loads("[" * 60 + "]" * 60))], "nested deeper"),
    ],
)
def test_a_faulty_output_is_refused(read, results, message):
    with pytest.raises(Refusal, match=message):
        read(output(results))
