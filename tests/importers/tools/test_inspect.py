import json
from datetime import UTC, datetime
from statistics import mean

import pytest
from backports.zstd import zipfile

from kobo.importers.files import limits
from kobo.importers.tools.inspect import TOOL
from kobo.records.refusals import Refusal


def header(status="success", **spec):
    usual = {"run_id": "r1", "created": "2025-03-01T10:00:00+01:00", "task": "quiz", "task_id": "t1"}
    usual |= {"task_version": 0, "dataset": {}, "model": "acme/small"}
    return {"version": 2, "status": status, "eval": usual | spec}


def sample(id=1, value="C", **fields):
    output = {"choices": [{"message": {"content": "It is Paris."}}]}
    scores = {"match": {"value": value, "answer": "Paris"}}
    return {"id": id, "epoch": 1, "input": "Capital?", "output": output, "scores": scores} | fields


def as_json(folder, samples, head=None, **options):
    path = folder / "log.json"
    path.write_text(json.dumps((head or header()) | {"samples": samples}, **options))
    return path


def as_eval(folder, samples, *, is_finished=True, compression=zipfile.ZIP_ZSTANDARD):
    path = folder / "log.eval"
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("_journal/start.json", json.dumps({"version": 2, "eval": header()["eval"]}))
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each))
        if is_finished:
            archive.writestr("header.json", json.dumps(header()))
    return path


def read(path, score=None):
    assert TOOL.recognises(path)
    return TOOL.read(path, score)


def grades(path, score=None):
    return [call.correct for call in read(path, score).calls]


@pytest.mark.parametrize(("name", "count", "grade"), [("popularity.eval", 100, 0.63), ("arc.json", 5, 1)])
def test_real_logs_give_their_own_accuracy(real_data, name, count, grade):
    calls = read(real_data / "tool_logs/inspect" / name).calls
    assert len({call.question for call in calls}) == len(calls) == count
    assert mean(call.correct for call in calls) == pytest.approx(grade)
    assert all(call.resolved_at >= call.made_at and call.cost_usd is None for call in calls)


def test_a_real_unscored_log_gives_calls_with_no_grade(real_data):
    log = read(real_data / "tool_logs/inspect/unscored.eval")
    assert [(call.status, call.correct, call.resolved_at) for call in log.calls] == [
        ("answered", None, None)
    ] * 10
    assert "10 of 10" in log.notices[0]


def test_a_sample_becomes_a_call(tmp_path):
    full = sample(
        input=[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "attachment://a"}],
        attachments={"a": "Capital?"},
        choices=["Paris", "Rome"],
        started_at="2025-03-01T09:01:00Z",
        total_time=5,
        working_time=2,
        model_usage={"acme/small": {"total_cost": 0.25}, "acme/judge": {"total_cost": 9}},
        metadata={"topic": "maps", "question_id": "q7", "answer": "Paris", "notes": "long " * 50},
    )
    (call,) = read(as_json(tmp_path, [full])).calls
    assert (call.question, call.domain, call.agent, call.variant) == ("quiz/1", "quiz", "acme/small", None)
    assert (call.prompt, call.response, call.answer) == ("Capital?\n- Paris\n- Rome", "It is Paris.", "Paris")
    assert (call.cost_usd, call.latency_seconds, call.tags) == (0.25, 2, {"topic": "maps"})
    assert call.resolved_at == datetime(2025, 3, 1, 9, 1, 5, tzinfo=UTC)


def test_a_whole_response_is_no_answer(tmp_path):
    echoed = sample(scores={"includes": {"value": "C", "answer": "it is paris."}})
    assert read(as_json(tmp_path, [echoed])).calls[0].answer is None


@pytest.mark.parametrize("compression", [zipfile.ZIP_ZSTANDARD, zipfile.ZIP_DEFLATED])
def test_both_forms_of_a_log_give_the_same_calls(tmp_path, compression):
    samples = [sample(), sample("a/b", "I"), sample(epoch=2)]
    assert read(as_eval(tmp_path, samples, compression=compression)) == read(as_json(tmp_path, samples))


def test_an_unfinished_log_gives_the_calls_that_the_finished_one_will(tmp_path):
    early = read(as_eval(tmp_path, [sample()], is_finished=False))
    assert early.calls == read(as_eval(tmp_path, [sample(), sample(2)])).calls[:1]
    assert "did not finish" in early.notices[0]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_copy_of_a_sample_holds(tmp_path):
    assert grades(as_eval(tmp_path, [sample(1, "I"), sample(1, "C")])) == [1]


def test_epochs_and_runs_are_other_samples_but_a_retry_is_not(tmp_path):
    def tries(**spec):
        path = as_json(tmp_path, [sample(), sample(epoch=2)], header(**spec))
        return {(call.question, call.sample) for call in read(path).calls}

    assert len(tries() | tries(task_id="t2")) == 4
    assert tries() == tries(run_id="r2", created="2025-03-02T10:00:00+01:00")


@pytest.mark.parametrize(
    ("spec", "variant"),
    [
        ({"task_args": {"shots": 0}, "task_args_passed": {}}, None),
        ({"task_args": {"shots": 5}}, "shots=5"),
        ({"solver": "react", "solver_args": {"tries": 2}}, "react tries=2"),
        ({"model_generate_config": {"reasoning_effort": "low", "timeout": 9}}, "reasoning_effort=low"),
    ],
)
def test_only_what_was_chosen_makes_a_variant(tmp_path, spec, variant):
    assert read(as_json(tmp_path, [sample()], header(**spec))).calls[0].variant == variant


def test_scores_are_read_as_inspect_reads_them(tmp_path):
    values = ["C", "I", "P", "N", True, 0.25, "0.75", "Yes", "false", float("nan"), None]
    path = as_json(tmp_path, [sample(id, value) for id, value in enumerate(values)])
    assert grades(path) == [1, 0, 0.5, 0, 1, 0.25, 0.75, 1, 0, None, None]


def test_an_error_is_a_failure_and_a_limit_is_not(tmp_path):
    samples = [sample(1, error={"message": "500"}), sample(2, "I", limit={"type": "token"})]
    calls = read(as_json(tmp_path, [*samples, sample(3, invalidation={"author": "ann"})])).calls
    assert [(call.status, call.correct) for call in calls] == [
        ("failed", None),
        ("answered", 0),
        ("answered", None),
    ]


def test_the_default_score_is_the_first_that_runs_from_0_to_1(tmp_path):
    path = as_json(
        tmp_path, [sample(1, {"stars": 1, "ok": True, "tone": 0.5}), sample(2, {"stars": 4, "ok": False})]
    )
    assert grades(path) == [1, 0]
    assert "'match.ok'" in read(path).notices[0]
    assert grades(path, "match.tone") == [0.5, None]
    for wanted in ("match.stars", "missing"):
        with pytest.raises(Refusal, match=wanted) as refused:
            read(path, wanted)
        assert refused.value.fixes[0] == {"score": "match.ok"}


@pytest.mark.parametrize(
    "spec", [{"scorers": [{"name": "b"}, {"name": "a"}]}, {"headline_metric": {"scorer": "b"}}]
)
def test_the_task_says_which_scorer_comes_first(tmp_path, spec):
    two = sample(scores={"a": {"value": "I"}, "b": {"value": "C"}})
    assert grades(as_json(tmp_path, [two], header(**spec))) == [1]


@pytest.mark.parametrize("value", [7, -0.5, "good", float("inf")])
def test_a_score_on_another_scale_is_refused(tmp_path, value):
    with pytest.raises(Refusal, match="from 0 to 1"):
        read(as_json(tmp_path, [sample(1, value)]))


def test_the_user_chooses_among_the_items_of_a_list(tmp_path):
    path = as_json(tmp_path, [sample(1, [0, 1])])
    with pytest.raises(Refusal, match="is a list") as refused:
        read(path)
    assert grades(path, refused.value.fixes[1]["score"]) == [1]


def test_a_version_1_log_is_read(tmp_path):
    old = header(created="2024-05-01T10:00:00") | {"version": 1, "results": {"scorer": {"name": "fact"}}}
    (call,) = read(as_json(tmp_path, [sample(scores=None, score={"value": "P"})], old), "fact").calls
    assert (call.correct, call.made_at) == (0.5, datetime(2024, 5, 1, 10, tzinfo=UTC))


def test_numbers_given_after_a_shuffle_are_pointed_out(tmp_path):
    shuffled = header(dataset={"shuffled": True, "sample_ids": [1, 2]})
    assert "shuffle" in read(as_json(tmp_path, [sample()], shuffled)).notices[0]


def test_a_log_is_recognised_with_sorted_keys_and_a_long_start(tmp_path):
    assert grades(as_json(tmp_path, [sample()], header() | {"error": "x" * 10**5}, sort_keys=True)) == [1]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "eval,task\n1,2",
        '[{"eval": 1}]',
        '{"eval": {"task": "a", "model": "b"}}\n{"eval": {}}',
        '{"eval": "x"}',
    ],
)
def test_a_table_is_not_taken_for_a_log(tmp_path, text):
    (tmp_path / "table.json").write_text(text)
    assert not TOOL.recognises(tmp_path / "table.json")


def test_a_workbook_or_folder_is_not_taken_for_a_log(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    assert not TOOL.recognises(tmp_path / "book.xlsx")
    assert not TOOL.recognises(tmp_path)


def test_a_folders_index_belongs_to_its_logs(tmp_path):
    (tmp_path / "logs.json").write_text(json.dumps({"log.eval": header()}))
    (tmp_path / "listing.json").write_text('[{"agent": "a table by the same name"}]')
    assert TOOL.companions(as_eval(tmp_path, [sample()])) == [tmp_path / "logs.json"]
    assert not TOOL.recognises(tmp_path / "logs.json")


@pytest.mark.parametrize("write", [as_json, as_eval])
def test_a_faulty_log_is_refused(tmp_path, write):
    with pytest.raises(Refusal, match="no samples"):
        read(write(tmp_path, []))
    with pytest.raises(Refusal, match="not as Inspect writes it"):
        read(write(tmp_path, [sample(output=3)]))
    with pytest.raises(Refusal, match="nested deeper"):
        read(write(tmp_path, [sample(store=json.loads("[" * 60 + "]" * 60))]))
    path = write(tmp_path, [sample()])
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(Refusal, match=r"damaged|not valid JSON"):
        read(path)


def test_a_log_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**4)
    with pytest.raises(Refusal, match="unpacks to more"):
        read(as_eval(tmp_path, [sample(input="x" * 10**4)]))
