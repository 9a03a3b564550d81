"""The report as one HTML file, with its style, scripts and charts inside it, so that it opens offline."""

import base64
import hashlib
from typing import Any

from markupsafe import Markup

from kobo.base.folder import DEMO
from kobo.serving.browsing.answers import TeamAnswer, agent_changes, team_answers
from kobo.serving.browsing.ranking import variants_of
from kobo.serving.browsing.trends import trends
from kobo.serving.published import Published
from kobo.serving.report import Report
from kobo.web import charts
from kobo.web.templating import static_files, templates

_TEAMS, _AGENTS, _AGENTS_CHARTED, _LINES = 20, 200, 25, 5


def report_html(report: Report, published: Published, workspace: str) -> str:
    files = {name: path.read_text(encoding="utf-8") for name, path in static_files().items()}
    style, scripts = files["style.css"], [files["plotly.min.js"], files["charts.js"]]
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hashed(style)} {charts.PLOTLY_STYLES}; "
        f"script-src {' '.join(map(_hashed, scripts))}"
    )
    return (
        templates()
        .get_template("layouts/report_file.html")
        .render(
            report=report,
            teams=[
                (each, _charts_of(each, report, published))
                for each in team_answers(published, report, _TEAMS)
            ],
            team_count=report.variants["team"].nunique(),
            most_agents=_AGENTS,
            changes=agent_changes(report),
            workspace=workspace,
            is_demo=workspace == DEMO,
            snapshot=published.snapshot,
            policy=policy,
            style=Markup(style),
            scripts=map(Markup, scripts),
            is_file=True,
            where=[],
        )
    )


def _charts_of(team: TeamAnswer, report: Report, published: Published) -> dict[str, Any]:
    leaders = team.agents["agent"].head(_LINES).tolist()
    # Results of an earlier release lack what a trend is drawn from.
    lines = [] if published.snapshot.is_of_an_earlier_release else trends(published, leaders, report.context)
    return {
        "credibility": charts.credibility_chart(team.agents.head(_AGENTS_CHARTED)),
        "trend": charts.trend_chart(lines),
        "cost": charts.cost_chart(variants_of(report, team.agents).head(_AGENTS), lambda row: None),
    }


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
