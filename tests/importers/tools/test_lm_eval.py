import json
from datetime import UTC, datetime
from statistics import mean

import pytest

from kobo.importers.files import limits
from kobo.importers.tools.lm_eval.reader import TOOL
from kobo.importers.tools.registry import without_companions
from kobo.records.refusals import Refusal

STAMP = "2025-03-01T10-00-00.000001"


def row(id=0, filter="none", **metrics):
    metrics = metrics or {"exact_match": 1.0}
    return {
        "doc_id": id,
        "doc": {"question": f"Capital {id}?", "answer": "Paris", "subject": "maps"},
        "target": "Paris",
        "arguments": {"gen_args_0": {"arg_0": "Capital?", "arg_1": {"until": ["\n"]}}},
        "resps": [["It is Paris."]],
        "filtered_resps": ["Paris"],
        "filter": filter,
        "metrics": list(metrics),
        "doc_hash": "d0",
    } | metrics


def choice(likelihoods, **metrics):
    """The harness writes a log-likelihood as text."""
    requests = {f"gen_args_{n}": {"arg_0": "Capital?", "arg_1": f" {o}"} for n, o in enumerate(likelihoods)}
    rated = [[str(each), "False"] for each in likelihoods.values()]
    return row(**metrics) | {"arguments": requests, "resps": [[r] for r in rated], "filtered_resps": rated}


def results(tasks, model_args="pretrained=acme/small,dtype=auto", **fields):
    averages = {task: {"acc,none": 1, "acc_stderr,none": "N/A"} for task in tasks}
    return {"results": averages, "config": {"model_args": model_args}, "date": 1740819600} | fields


@pytest.fixture
def write(tmp_path):
    def write(tasks, stamp=STAMP, **fields):
        for task, rows in tasks.items():
            (tmp_path / f"samples_{task}_{stamp}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        path = tmp_path / f"results_{stamp}.json"
        path.write_text(json.dumps(results(tasks, **fields)))
        return path

    return write


def read(path, score=None):
    assert TOOL.recognises(path)
    return TOOL.read(path, score)


def grades(path, score=None):
    return [call.correct for call in read(path, score).calls]


def test_real_runs_give_their_own_accuracy(real_data):
    logs = list(without_companions(sorted((real_data / "tool_logs/lm_eval").iterdir())))
    first, second = (read(path).calls for path in logs)
    assert sorted(mean(c.correct for c in calls) for calls in (first, second)) == pytest.approx(
        [1 / 3, 2 / 3]
    )
    assert len({call.question for call in [*first, *second]}) == len(first) == len(second) == 9
    assert len({call.agent for call in [*first, *second]} - {None}) == 2


def test_a_real_folder_is_imported_once(office, real_data):
    office.run("import", "calls", real_data / "tool_logs/lm_eval")
    assert "Nothing changed" in office.run("import", "calls", real_data / "tool_logs/lm_eval").stderr
    assert len(office.stored("call")) == len(office.stored("grade")) == 18


def test_a_document_becomes_a_call(write):
    (call,) = read(write({"quiz": [row()]})).calls
    assert call.question.startswith("quiz/0 ")
    assert (call.agent, call.variant, call.domain) == ("acme/small", None, "quiz")
    assert (call.prompt, call.response, call.answer) == ("Capital?", "It is Paris.", "Paris")
    assert (call.correct, call.tags) == (1, {"subject": "maps"})
    assert call.made_at == call.resolved_at == datetime(2025, 3, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize("filtered", ["[invalid]", "It is Paris.", ""])
def test_a_filter_that_extracts_nothing_gives_no_answer(write, filtered):
    assert read(write({"quiz": [row() | {"filtered_resps": [filtered]}]})).calls[0].answer is None


def test_the_chosen_option_is_the_one_that_the_metric_takes(write):
    path = write({"quiz": [choice({"Rome": -4, "Montevideo": -5}, acc=0.0, acc_norm=1.0)]})
    taken = [read(path, score).calls[0] for score in (None, "acc_norm")]
    assert [(c.answer, c.correct, c.response) for c in taken] == [("Rome", 0, None), ("Montevideo", 1, None)]
    assert "'acc_norm'" in read(path).notices[0]


@pytest.mark.parametrize(
    ("fields", "agent"),
    [
        ({"model_args": "pretrained=acme/small,peft=acme/tuned"}, "acme/tuned"),
        ({"model_args": {"model": "small", "revision": "step9"}}, "small@step9"),
        ({"model_args": "", "model_name": "acme/own"}, "acme/own"),
        ({"model_args": {}, "model_name": "x7k2m9qa"}, None),
    ],
)
def test_the_agent_is_the_model_that_was_tested(write, fields, agent):
    assert read(write({"quiz": [row()]}, **fields)).calls[0].agent == agent


def test_shots_and_a_chat_template_make_a_variant(write):
    path = write({"quiz": [row()]}, chat_template="{{ messages }}", **{"n-shot": {"quiz": 5}})
    assert read(path).calls[0].variant == "5-shot chat"


def test_another_run_is_another_sample_and_another_document_another_question(write):
    early = read(write({"quiz": [row()]})).calls
    assert read(write({"quiz": [row(), row(1)]})).calls[:1] == early
    (again,) = read(write({"quiz": [row()]}, "2025-03-02T10-00-00")).calls
    assert again.question == early[0].question and again.sample != early[0].sample
    assert (
        read(write({"quiz": [row() | {"doc": {"question": "Edited?"}}]})).calls[0].question != again.question
    )


def test_a_samples_file_gives_its_part_of_the_run(write, tmp_path):
    whole = write({"quiz": [row()], "quiz_hard": [row()]})
    part = tmp_path / f"samples_quiz_hard_{STAMP}.jsonl"
    calls = [call for call in read(whole).calls if call.domain == "quiz_hard"]
    assert read(part).calls == calls
    assert list(without_companions([part, whole])) == [whole]
    whole.unlink()
    alone = read(part)
    assert (alone.calls[0].agent, alone.calls[0].question) == (None, calls[0].question)
    assert "results file is not beside it" in alone.notices[0]


def test_a_document_counts_once_under_the_chosen_filter(write):
    path = write({"sums": [row(0, "strict", exact_match=0.0), row(0, "loose", exact_match=1.0)]})
    assert [grades(path, name) for name in (None, "loose", "exact_match,loose")] == [[0], [1], [1]]
    assert "'exact_match,loose'" in read(path).notices[0]
    with pytest.raises(Refusal, match="missing") as refused:
        read(path, "missing")
    assert refused.value.fixes == ({"score": "exact_match,strict"},)


def test_a_task_without_the_chosen_score_keeps_its_own(write):
    path = write({"a": [row(acc=0, acc_norm=1)], "b": [row(exact_match=0.5)]})
    assert grades(path, "acc_norm") == [1, 0.5]
    assert read(path, "acc_norm").notices[-1].startswith("b: There is no 'acc_norm'")


@pytest.mark.parametrize("metric", [{"perplexity": 0.5}, {"f1": [1, 0]}, {"stars": 4}, {"toxicity": 0.1}])
def test_a_metric_that_grades_no_answer_is_never_the_grade(write, metric):
    directions = {"higher_is_better": {"quiz": {"toxicity": False}}}
    path = write({"quiz": [row(**metric, acc=True)]}, **directions)
    assert grades(path) == [1]
    with pytest.raises(Refusal, match="does not grade each answer"):
        read(path, *metric)
    with pytest.raises(Refusal, match="no metric that grades"):
        read(write({"quiz": [row(**metric)]}, **directions))


def test_a_task_with_no_grading_metric_is_left_out_and_named(write):
    log = read(write({"quiz": [row()], "prose": [row(word_perplexity=[-9, 3])]}))
    assert [call.domain for call in log.calls] == ["quiz"]
    assert log.notices[0].startswith("prose: Left out")


@pytest.mark.parametrize("metric", [{"bypass": 999}, {"acc": None}, {"acc": float("nan")}])
def test_an_unscored_document_is_a_call_with_no_grade(write, metric):
    log = read(write({"quiz": [row(**metric)]}))
    assert [(c.status, c.correct, c.resolved_at) for c in log.calls] == [("answered", None, None)]
    assert "1 of 1" in log.notices[0]


def test_early_versions_name_their_files_for_the_model_and_list_their_rows(tmp_path):
    def old(grade):
        kept = {key: row()[key] for key in ("doc_id", "doc", "target", "resps", "filtered_resps")}
        return kept | {"arguments": [["Capital?", {"until": []}]], "exact_match": grade}

    configs = {"quiz": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}}
    (path := tmp_path / "results.json").write_text(
        json.dumps(results(["quiz"], "pretrained=a/b", configs=configs))
    )
    (tmp_path / "pretrained__a__b_quiz.jsonl").write_text(json.dumps([old(0), old(1)], indent=2))
    assert (grades(path), grades(path, "loose"), read(path).calls[0].agent) == ([0], [1], "a/b")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "doc_id,doc,resps,filtered_resps\n1,2,3,4",
        '{"doc_id": 1, "doc": "Capital?", "model": "a", "correct": 1}',
        '{"results": {"a": {"acc": 1, "acc_stderr": 0}}}',
        '{"results": [{"model": "a", "acc_stderr,none": 0}]}',
    ],
)
def test_a_table_is_not_taken_for_a_run(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    assert not TOOL.recognises(tmp_path / "results.json")


def test_averages_alone_are_refused(write, tmp_path):
    path = write({"quiz": [row()]})
    (tmp_path / f"samples_quiz_{STAMP}.jsonl").unlink()
    with pytest.raises(Refusal, match="--log_samples"):
        read(path)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no samples"),
        ([row(), {"doc": {}}], "line 2, is not as lm-eval writes it"),
        ([row() | {"doc": json.loads("[" * 60 + "]" * 60)}], "nested deeper"),
        ([row() | {"doc": "x" * 10**4}], "larger than the limit"),
    ],
)
def test_a_faulty_run_is_refused(write, monkeypatch, rows, message):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**4)
    with pytest.raises(Refusal, match=message):
        read(write({"quiz": rows}))
