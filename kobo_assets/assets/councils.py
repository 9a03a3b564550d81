"""Councils, and the traces of the model calls that they make."""

import re

import dagster as dg

from kobo.agents.council.due_councils import hold_due_councils
from kobo.agents.council.minutes import Minutes
from kobo.agents.council.triggers import ask_about_regime_change
from kobo.agents.obstacles import Obstacle, Setback
from kobo.oversight.signals import note_failure
from kobo.records.personal_data import redacted
from kobo.records.typed_records import Fields
from kobo.tracking.traces import mirror_traces
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import Metadata, rows_metadata, small_table
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.run_reports import RunReport, link_to_app, one_line

# What councils and tasks both read: the record that judges their confidence, and what prompts hold.
READ_BY_AGENTS = [
    "abstention_thresholds",
    "calibrators",
    "teams",
    "elo_ratings",
    "graded_call_versions",
    "ledger",
    "regime_versions",
    "search_index",
    "team_preferences",
]
# What pools the members' positions, and decides whether the answer stands.
_READ_BY_POOLS = [
    "autonomy_scores",
    "estimate_weights",
    "graded_calls",
    "near_copies",
    "pool_certificates",
    "pool_coefficients",
    "pool_fits",
    "pool_mix",
    "pool_weights",
]
# What follows a question's first line or its question mark may be a whole prompt.
_TITLE = re.compile(r"[^\n?]*\??")


class WorkConfig(dg.Config):
    # The hash of one question's or task's id. If it is empty, all the work that is due is done.
    key: str = ""


@dg.asset(
    deps=["ledger", "market_regimes", "questions", "recorded_decisions"],
    group_name="agents",
    kinds={"python"},
)
def regime_questions(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The questions that a new market regime raises: one for each watched symbol and open market decision.

    They go to the ledger marked `convene`, so each gets a council, and the next refresh adds them to
    `raw_questions`. That edge would close a loop, so it is not drawn.
    """
    asked = ask_about_regime_change(workspace.session())
    rows = [[one_line(each.question), one_line(each.text or "")] for each in asked]
    return dg.MaterializeResult(
        metadata={"questions": len(rows), "asked": small_table(["id", "question"], rows)}
    )


@dg.asset(
    deps=[
        *READ_BY_AGENTS,
        "adaptive_fits",
        "team_levels",
        "review_versions",
        "regime_questions",
        *_READ_BY_POOLS,
    ],
    group_name="agents",
    kinds={"anthropic", "python"},
)
def council_decisions(
    context: dg.AssetExecutionContext, config: WorkConfig, workspace: WorkspaceResource
) -> dg.MaterializeResult:
    """A council on each question marked `convene`: its answer, its votes, its cost and its page in the app.

    It reads its question and prices from the ledger, and weighs votes by the published record. Its calls and
    its decision go to the ledger, and so feed `raw_calls` and `raw_decisions` at the next refresh, and from
    there `decision_outcomes`, `credibility_scores` and `shapley_attributions`. Those edges would close a
    loop, so they are not drawn. A council that could not be held is an observation here, with the reason.
    """
    report = RunReport(context, "councils")
    for asked, outcome in hold_due_councils(workspace.session(context.log.info), config.key):
        about = _question(asked)
        if isinstance(outcome, Setback):
            what_failed = f"No decision on {about['question_id']!r}."
            # A run for all that is due has not failed because a question is due no longer.
            if outcome.obstacle == Obstacle.PAST_RESOLVE_BY and not config.key:
                context.log.warning(f"{what_failed} {outcome.reason}")
            else:
                note_failure(workspace.ledger(), "council", outcome.name, outcome.reason)
                report.add_setback(outcome, what_failed, about)
        else:
            link = link_to_app(workspace.folder, "council", outcome.question)
            report.add_done(
                f"decided: {outcome.answer}" if outcome.answer else "needs a person",
                f"{about['question']} {one_line(outcome.headline)}",
                about | _decision(outcome) | {"in_the_app": link},
            )
    return report.finish()


def _question(asked: Fields) -> Metadata:
    title = _TITLE.match((asked.get("text") or asked["question"]).strip())
    return {
        "question": one_line(redacted(title[0] if title else "")),
        "question_id": one_line(asked["question"]),
    }


def _decision(minutes: Minutes) -> Metadata:
    members = [
        [each.member, one_line(each.backs), round(minutes.weights[each.member], 3), round(each.vote, 3)]
        for each in minutes.seats
    ]
    members += [
        [each.member, f"({each.status})", 0.0, 0.0]
        for each in minutes.positions
        if not each.round and each.status != "answered"
    ]
    return {
        "answer": one_line(minutes.answer or minutes.headline),
        "votes": ", ".join(f"{one_line(option)}: {total:.3f}" for option, total in minutes.totals.items()),
        "members": small_table(["member", "backs", "weight", "vote"], members),
        "consensus": round(minutes.consensus, 3),
        "is_certified": minutes.is_certified,
        "cost_usd": round(float(minutes.cost_usd), 6),
        "model_calls": minutes.model_calls,
    }


# It does not read mlflow_run, but comes after it, so that scores never wait for the traces.
@dg.asset(
    deps=["ledger", "mlflow_run"], group_name="publishing", kinds={"mlflow"}, tags={CADENCE_TAG: "daily"}
)
def model_traces(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The model calls since the last refresh, as MLflow traces without their text."""
    calls = mirror_traces(workspace.folder, workspace.ledger())
    return dg.MaterializeResult(metadata=rows_metadata(calls, ["calls"], [[calls]]))
