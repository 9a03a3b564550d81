"""How the graph is laid out in Dagster: its groups, and the tag on the main results.

An asset names its topic as its group. Topics are nested here under a few stages, which read from left to
right: sources, plumbing, market, grading, results, publishing, agents. No edge may run back to the left.
"""

from urllib.parse import quote

import dagster as dg

MAIN_TAG = "kobo/main_result"
MAIN_RESULTS = (
    "market_regimes",
    "decision_outcomes",
    "credibility_scores",
    "shapley_attributions",
    "eval_metrics",
    "finetune_datasets",
)
_RESULTS = "results"
# Any other topic goes under the results.
_GROUP_OF_TOPIC = {
    "sources": "sources",
    "raw_tables": "plumbing/raw_tables",
    "ledger_extracts": "plumbing/ledger_extracts",
    "dbt_steps": "plumbing/dbt_steps",
    "market": "market",
    "grading": "grading",
    "prices": "grading",
    "publishing": "publishing",
    "agents": "agents",
    "memory": "agents/memory",
    "improving": "agents/improving",
}
# This extract of the ledger also reads `calls`, so it cannot stand with the plumbing.
_OTHER_TOPIC = {"call_transcripts": "learning"}


def laid_out(spec: dg.AssetSpec) -> dg.AssetSpec:
    assert spec.group_name
    name = spec.key.path[-1]
    topic, is_main = _OTHER_TOPIC.get(name, spec.group_name), name in MAIN_RESULTS
    # A main result stands outside its topic's box, so that it is in sight as soon as the stage is opened.
    group = _GROUP_OF_TOPIC.get(topic, _RESULTS if is_main else f"{_RESULTS}/{topic}")
    return spec.replace_attributes(
        group_name=group, tags={**spec.tags, **({MAIN_TAG: ""} if is_main else {})}
    )


def main_results_links(dagster_address: str) -> dict[str, str]:
    """Links to a list of the main results, and to their graph with the tables that join them, by label."""
    tagged = f'tag:"{MAIN_TAG}"'
    opened = ",".join(f"global@global:{group}" for group in ("market", "grading", _RESULTS))
    # All that feeds them would not fit on a screen.
    joined = quote(f"+{tagged} and {tagged}+", safe=":")
    return {
        "Results": f"{dagster_address}/assets?asset-selection={quote(tagged, safe=':')}",
        "Lineage": f"{dagster_address}/asset-groups~{joined}?expanded={opened}",
    }
