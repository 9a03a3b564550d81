"""Files of number forecasts and of probabilities by option, in the shapes that people save them."""

import pytest

from kobo import KoboError
from kobo.importers.cells.levels import level_named
from kobo.importers.python_arguments import record, record_call
from kobo.ledger.undo import undo

RANGE = {"0.1": 40, "0.5": 50, "0.9": 70}
HUB = "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value\n"
FLU = "2023-10-14,wk inc flu hosp,-1,2023-10-07,06"


@pytest.mark.parametrize(
    ("level", "names"),
    [
        (0.1, ["q0.1", "Q0.10", "q_0.1", "q0_1", "q10", "p10", "P10", "10%", "0.1", "10th percentile"]),
        (0.1, ["quantile_0.1", "lower_80", "Lo 80", "80% lower bound", "ci80_low"]),
        (0.025, ["q0.025", "q025", "p2.5", "2.5%", "lower_95"]),
        (0.975, ["q975", "p97.5", "upper95"]),
        (0.5, ["median", "p50"]),
        (None, ["question", "p100", "q0", "2024", "10", "lower", "low_price_5", "q", "p_yes", "level"]),
    ],
)
def test_the_usual_names_of_levels(level, names):
    assert [level_named(name) for name in names] == [level] * len(names)


@pytest.mark.parametrize(
    "text",
    [
        "question,agent,q0.9,q0.1,q0.5\nq,a,70,40,50\n",
        "question,agent,P10,Median,P90\nq,a,40,50,70\n",
        "question,agent,median,lower,upper,level\nq,a,50,40,70,80%\n",
        "question,agent,median,low,high,confidence\nq,a,50,40,70,0.8\n",
        "question,agent,median,lower_80,upper_80\nq,a,$50,$40,$70\n",
        "question;agent;q0,1;q0,5;q0,9\nq;a;40,0;50,0;70,0\n",
        'question,agent,quantiles\nq,a,"{""0.1"": 40, ""p50"": 50, ""0.9"": 70}"\n',
        "question,agent,quantile,value\nq,a,0.9,70\nq,a,0.1,40\nq,a,0.5,50\nq,a,0.5,50.0\n",
        "question,model,quantile_level,predicted\nq,a,0.1,40\nq,a,0.5,50\nq,a,0.9,70\n",
        "question,agent,level,value\nq,a,10%,40\nq,a,50%,50\nq,a,90%,70\n",
    ],
)
def test_every_layout_gives_the_same_call(importer, text):
    importer.load("calls", text)
    assert importer.stored("call") == [{"question": "q", "agent": "a", "quantiles": RANGE}]
    assert importer.stored("question") == [{"question": "q", "kind": "number"}]
    assert not importer.load("calls", text).receipt.has_changes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "q0.1,q0.5,q0.9\nq,a,1,2,3\nr,a,5,4,6",
            {},
            "line 3, column 'q0.5': '4' is below the value at level",
        ),
        ("estimate,p10,p90\nq,a,9,1,3", {}, "line 2, column 'p90': '3' is below the estimate, 9, so the"),
        ("quantile,value\nq,a,0.1,5\nq,a,0.5,6\nq,a,0.9,4", {}, "line 4, column 'q0.9': '4' is below"),
        ("quantile,value\nq,a,0.5,5\nq,a,0.5,6", {}, "line 3: '6' is a second value at this level"),
        ("quantile,value\nq,a,0.5,5\nq,a,top,6", {}, "line 3: 'top' is not a level between 0 and 1"),
        ("estimate,lower,upper\nq,a,2,1,3", {}, "does not say how often the range of 'lower' and 'upper'"),
        ("q0.9,q0.95\nq,a,1,3", {}, "has no estimate or median"),
        ("estimate\nq,a,1\nr,a,2\ns,a,lots", {}, "line 4, column 'estimate': 'lots' is not a number"),
        ("estimate\nq,a,1\nr,a,", {}, "line 3, column 'estimate': the value is missing"),
        (
            "estimate,outcome\nq,a,1,1\nr,a,2,2\ns,a,3,high",
            {},
            "'high' is not a number, but the question asks",
        ),
        ("estimate,options\nq,a,1,A|B", {}, "a number question has no options"),
        ("estimate,tolerance\nq,a,1,-2", {}, "is neither a distance"),
        ("probabilities\nq,a,A=0.5|B=0.3", {}, "sums to 0.8, not to 1"),
        ("probabilities,options\nq,a,A=0.5|D=0.5,A|B|C", {}, "does not name each of its options once"),
    ],
)
def test_a_bad_forecast_is_refused_with_its_row(importer, text, options, message):
    assert message in importer.refusal("calls", f"question,agent,{text}\n", **options)


def test_flags_name_a_level_or_a_range(importer):
    importer.load("calls", "question,agent,estimate,lower,upper\nq,a,50,40,70\n", values={"level": "80%"})
    mapping = {"worst": "q0.1", "likely": "estimate", "best": "q0.9"}
    importer.load("calls", "question,agent,worst,likely,best\nq,b,40,50,70\n", mapping=mapping)
    assert importer.column("call", "quantiles") == [{"0.1": 40, "0.9": 70}] * 2
    assert importer.column("call", "estimate") == [50, 50]


def test_a_hubs_own_file_needs_no_flag(importer):
    rows = [f"{FLU},quantile,{level},{value}" for level, value in RANGE.items()]
    rows += [f"{FLU},sample,1,44", f"{FLU},mean,NA,53"]
    rows += [
        f"{FLU.replace('inc flu hosp', 'rate change')},pmf,{each}" for each in ("stable,0.75", "rise,0.25")
    ]
    result = importer.load("calls", HUB + "\n".join(rows), name="2023-10-14-team-model.csv")
    number, choice = importer.stored("call")
    assert (number["question"], number["agent"]) == ("wk inc flu hosp/06/2023-10-07/-1", "team-model")
    assert (number["quantiles"], number["estimate"], number["tags"]) == (RANGE, 53, {"location": "06"})
    assert choice["probabilities"] == {"stable": 0.75, "rise": 0.25}
    assert importer.column("question", "kind") == ["number", None]
    assert importer.column("question", "time_horizon") == ["-1", "-1"]
    assert (result.wide_rows, result.rows) == (7, 2)
    assert "Rows of the type 'sample', left out: 1." in result.notices


def test_outcomes_are_read_as_their_file_writes_numbers(importer):
    importer.load("calls", "question,agent,estimate,unit\nq,a,1,EUR\nr,a,1,EUR\ns,a,1,\nt,a,1,\n")
    importer.load("outcomes", "question;outcome\nq;1.200\nr;(2,5) EUR\ns;annulled\nt;4,5%\n", decimal="comma")
    assert importer.column("outcome", "outcome") == ["1200", "-2.5", "annulled", "0.045"]
    assert "decimal mark or a thousands mark" in importer.refusal("outcomes", 'question,outcome\nq,"1,300"\n')


def test_a_ticker_beside_estimates_is_context(importer):
    importer.load("calls", "ticker,analyst,date,forecast,horizon\nABC,a,2024-01-02,1.5,1q\n")
    assert importer.stored("question") == [
        {"question": "ABC/2024-01-02", "kind": "number", "time_horizon": "1q"}
    ]
    assert importer.column("call", "tags") == [{"ticker": "ABC"}]


def test_numbers_as_answers_stay_answers_and_the_import_says_how_to_change_that(importer):
    text = "question,agent,prediction,actual\nq,a,1.51,1.52\nr,a,12,12\n"
    result = importer.load("calls", text)
    assert importer.column("call", "answer") == ["1.51", "12"] and importer.stored("question") == []
    assert "--map prediction=estimate" in " ".join(result.notices)
    undo(importer.ledger, result.receipt.entry_id)
    assert importer.load("calls", text, mapping={"prediction": "estimate"}).notices[:-1] == []
    assert importer.column("call", "estimate") == [1.51, 12]


@pytest.mark.parametrize(
    "extra",
    ["kind\n%s,maths", "unit\n%s,algebra", "estimate\n%s,3", "p50,p95\n%s,1,2", "level,value\n%s,1,2"],
)
def test_such_names_beside_other_calls_mean_nothing(importer, extra):
    importer.load("calls", f"question,agent,answer,correct,{extra % 'q,a,B,1'}\n")
    assert importer.stored("call") == [{"question": "q", "agent": "a", "answer": "B"}]
    assert importer.stored("question") == []


def test_one_file_may_hold_every_kind(importer):
    importer.load(
        "calls",
        "question,agent,answer,probabilities,estimate,q0.1,q0.9,outcome\n"
        "c,a,B,,,,,B\nm,a,,A=70|B=20|C=10,,,,C\nn,a,,,5,4,7,6\n",
    )
    choice, by_option, number = importer.stored("call")
    assert (choice["answer"], by_option["probabilities"]) == ("B", {"A": 0.7, "B": 0.2, "C": 0.1})
    assert (number["estimate"], number["quantiles"]) == (5, {"0.1": 4, "0.9": 7})


@pytest.mark.parametrize(
    "said",
    [
        {"quantiles": {0.1: 40, 0.5: 50, 0.9: 70}},
        {"q0.1": 40, "q0.5": "50", "q0.9": 70},
        {"p10": 40, "median": 50, "p90": 70},
        {"median": 50, "lower": 40, "upper": 70, "level": 0.8},
    ],
)
def test_python_takes_the_same_names(importer, said):
    assert record_call(importer.ledger, {"question": "q", "agent": "a", **said}).quantiles == RANGE


def test_a_question_keeps_to_its_kind(importer):
    ledger = importer.ledger
    record(ledger, "questions", {"question": "n", "tolerance": "5%", "unit": "days"})
    assert record_call(ledger, {"question": "n", "agent": "a", "answer": "12 days"}).estimate == 12
    record_call(ledger, {"question": "c", "agent": "a", "answer": "red"})
    for question, said, message in [
        ("n", {"probability": 0.4}, "is for a choice"),
        ("n", {"answer": "soon"}, "is not a number"),
        ("n", {"quantiles": {0.1: 3, 0.9: 2}}, "crossed"),
        ("n", {"lower": 1, "upper": 2}, "needs its level"),
        ("c", {"estimate": 3}, "the stored one by 'a' is none"),
        ("m", {"estimate": 3, "symbol": "SPY"}, "has no symbol"),
    ]:
        with pytest.raises(KoboError, match=message):
            record_call(ledger, {"question": question, "agent": "b", **said})


def test_a_question_stays_a_number_when_the_import_that_declared_it_is_undone(importer):
    first = importer.load("calls", "question,agent,estimate\nq,a,1\n")
    importer.load("calls", "question,agent,estimate\nq,b,2\n")
    undo(importer.ledger, first.receipt.entry_id)
    assert (importer.column("call", "agent"), importer.column("question", "kind")) == (["b"], ["number"])


def test_a_row_for_each_option(importer):
    importer.load(
        "calls", "question,agent,option,probability,outcome\nq,a,A,70%,B\nq,a,B,20%,B\nq,a,C,10%,B\n"
    )
    assert importer.column("call", "probabilities") == [{"A": 0.7, "B": 0.2, "C": 0.1}]


def test_an_outcome_that_was_stored_as_doubtful_text_is_not_guessed(importer):
    outcomes, calls = "question;outcome\nq;2,125\nr;1.310,5\n", "question;agent;estimate\nq;a;2,1\n"
    importer.load("outcomes", outcomes)
    assert "kobo import questions FILE --set kind=number" in importer.refusal("calls", calls)
    importer.load("questions", outcomes, values={"kind": "number"})
    importer.load("calls", calls)
    assert importer.column("outcome", "outcome") == ["2.125", "1310.5"]


def test_numbers_on_different_scales_are_pointed_out(importer):
    calls = importer.load("calls", "question,agent,estimate,tolerance,unit\nq,a,3%,,\nr,a,1000,0.05,USD\n")
    outcomes = importer.load("outcomes", "question,outcome\nq,3.1\n")
    assert "tiny tolerance" in " ".join(calls.notices) and "out of scale" in " ".join(outcomes.notices)
    assert "is not the question's, 'USD'" in importer.refusal(
        "calls", "question,agent,estimate,unit\nr,b,9,EUR\n"
    )
    assert "'$1.2M' is not a number" in importer.refusal("calls", "question,agent,estimate\nr,b,$1.2M\n")
