"""A comparison as a person reads it: the answer, the two sides' figures, and then where they differ."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tabulate import tabulate

from kobo.base.plurals_and_lists import counted
from kobo.cli.output import printable
from kobo.results.numbers.estimate_sentences import amount
from kobo.results.verdicts.attempts import ACCURACY, BRIER, LOSS
from kobo.serving.comparison.result import Comparison, DifferingQuestion

_WIDTH = 100
# What the other columns of each table leave for its first.
_NAME_WIDTH, _CONTEXT_WIDTH, _QUESTION_WIDTH = 35, 38, 66
_CONTEXTS_AT_EACH_END = 4
_QUESTIONS_OF_EACH_SIDE = 4
_ABOUT = {
    BRIER: "Both state probabilities, so the finding rests on the Brier score, which is a forecast's error. "
    "Lower is better: 0 is perfect, and always saying 50% scores 0.25.",
    LOSS: "These are numbers, so the finding rests on the loss: the error of an estimate, or the interval "
    "score of a range. Each question counts equally, however large its numbers. Accuracy is the share of "
    "estimates within the tolerance.",
}


def comparison_text(found: Comparison, context: Mapping[str, str]) -> str:
    sentences = str(found).split("\n")
    if context:
        sentences.append(f"Only questions with {' and '.join(map('='.join, context.items()))} count.")
    notes = [*found.notes, *filter(None, [_ABOUT.get(found.measure)])]
    parts = (_wrapped([*sentences, *notes]), _sides_table(found), _contexts(found), _questions(found))
    return "\n\n".join(filter(None, parts))


def questions_table(found: Comparison, questions: Sequence[DifferingQuestion]) -> str:
    rows = [
        (
            _question_label(each),
            _result(found, each.score_a, each.has_a_failed),
            _result(found, each.score_b, each.has_b_failed),
            "A" if each.better == found.a else "B",
        )
        for each in questions
    ]
    return _table(["question", "A", "B", "won by"], rows)


def _sides_table(found: Comparison) -> str:
    figures: list[tuple[str, Any, Any, Callable[[Any], str]]] = [
        ("accuracy", found.accuracy_a, found.accuracy_b, "{:.1%}".format),
        ("Brier score", found.brier_a, found.brier_b, "{:.3f}".format),
        ("mean loss", found.loss_a, found.loss_b, amount),
        ("questions won", found.wins, found.losses, "{:,}".format),
        ("cost of a call", found.cost_usd_a, found.cost_usd_b, _dollars),
        ("seconds a call", found.latency_seconds_a, found.latency_seconds_b, "{:,.2f}".format),
    ]
    if found.failures_a or found.failures_b:
        figures.insert(4, ("failed, so wrong", found.failures_a, found.failures_b, "{:,}".format))
    rows = [
        (name, *("-" if value is None else written(value) for value in (of_a, of_b)))
        for name, of_a, of_b, written in figures
        if of_a is not None or of_b is not None
    ]
    return _table(
        ["", f"A: {_shortened(found.a, _NAME_WIDTH)}", f"B: {_shortened(found.b, _NAME_WIDTH)}"], rows
    )


def _contexts(found: Comparison) -> str | None:
    gaps, each_end = found.by_context, _CONTEXTS_AT_EACH_END
    if not gaps or not found.questions:
        return None
    shown = gaps if len(gaps) <= 2 * each_end else [*gaps[:each_end], *gaps[-each_end:]]
    signed = (lambda gap: f"{gap:+.3f}") if found.measure != ACCURACY else (lambda gap: f"{100 * gap:+.1f}")
    rows = [
        (
            _shortened(f"{gap.name}={gap.value}", _CONTEXT_WIDTH),
            *(f"{count:,}" for count in (gap.n, gap.wins, gap.losses)),
            signed(gap.difference),
            signed(gap.part),
        )
        for gap in shown
    ]
    ends = f" (the two ends of {len(gaps):,} contexts)" if len(shown) < len(gaps) else ""
    title = f"Where the gap comes from{ends}. Some of this is luck: --context tests one."
    headers = ["context", "questions", "A won", "B won", "A's lead", "part of the gap"]
    return f"{_wrapped([title])}\n{_table(headers, rows)}"


def _questions(found: Comparison) -> str | None:
    if not found.questions:
        return "They did equally well on every question."
    shown = [
        each
        for name in (found.a, found.b)
        for each in [each for each in found.questions if each.better == name][:_QUESTIONS_OF_EACH_SIDE]
    ]
    rest = f" Here are {len(shown)}, and --questions lists all." if len(shown) < len(found.questions) else ""
    title = f"They differ on {counted(len(found.questions), 'question')}.{rest}"
    return f"{title}\n{questions_table(found, shown)}"


def _question_label(question: DifferingQuestion) -> str:
    if not question.text:
        return _shortened(question.question, _QUESTION_WIDTH)
    label = f"{_shortened(question.question, _QUESTION_WIDTH // 3)}: {question.text}"
    return _shortened(label, _QUESTION_WIDTH, keeps_end=False)


def _result(found: Comparison, score: float | None, has_failed: bool) -> str:
    if found.measure == LOSS or score is None:
        return "failed" if score is None else amount(score)
    if found.measure == BRIER:
        return "failed" if has_failed and score == 1 else f"{score:.3f}"
    return "failed" if has_failed and score == 0 else {0.0: "wrong", 1.0: "right"}.get(score, f"{score:.2f}")


def _dollars(amount: float) -> str:
    return f"${amount:,.{2 if amount >= 1 or not amount else 4 if amount >= 0.001 else 6}f}"


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    sides = ["left", *["right"] * (len(headers) - 1)] if rows else None
    # Number parsing is off so that a question named 007 keeps its name.
    return tabulate(rows, headers, disable_numparse=True, colalign=sides)


def _wrapped(sentences: Sequence[str]) -> str:
    """Names never break in the middle, even at a hyphen."""
    return "\n".join(
        textwrap.fill(printable(each), _WIDTH, break_long_words=False, break_on_hyphens=False)
        for each in sentences
    )


def _shortened(text: str, width: int, keeps_end: bool = True) -> str:
    """One line of at most `width`. A name keeps its end, which is often all that tells it from another."""
    line = printable(" ".join(text.split()))
    end = line[-(width // 4) :] if keeps_end else ""
    return line if len(line) <= width else f"{line[: width - len(end) - 3]}...{end}"
