"""Credibility over an overlay. Only the teams that the newer records touch are learned again."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kobo.results.credibility.adaptive_fits import stored_model
from kobo.results.credibility.scorer import Scorer
from kobo.results.credibility.track_records import StoredTracks
from kobo.results.teams import find_teams, members_by_team, stored_teams, team_by_agent
from kobo.scoring.credibility.adaptive_fit import TeamModel, learn_team
from kobo.scoring.credibility.team_level import RecentMean
from kobo.warehouse.snapshot import Snapshot

# A team's priors and half-lives hardly move until this share of its calls is new, so till then they are kept.
_REFIT_SHARE = 0.02
_OF_TEAMS = {
    "calls": ["question", "agent", "made_at", "import_entry"],
    "questions": ["question", "domain", "sector"],
}


class ChangedScores:
    """`results` is the overlay, and `new` its tables about the `changed` questions."""

    def __init__(
        self,
        results: Snapshot,
        base: Snapshot | None,
        new: Mapping[str, pa.Table],
        changed: pa.Array,
        is_thorough: bool,
    ) -> None:
        self._results, self._base, self._new, self._changed = results, base, new, changed
        self._is_thorough, self._tracks = is_thorough, StoredTracks(results)

    def scorer(self) -> Scorer:
        results, graded_under = self._results, (self._base or self._results).settings
        scorer = Scorer.of_snapshot(results, self._tracks, self._model_of, graded_under)
        # Other settings may label the regimes otherwise, and learn other models.
        return scorer if results.settings == graded_under else scorer.under(results.settings)

    @cached_property
    def teams(self) -> pd.DataFrame:
        if self._base and not self._is_thorough and self._are_teams_kept(known := stored_teams(self._base)):
            return known
        calls, questions = (self._results.table(name, columns) for name, columns in _OF_TEAMS.items())
        reviewed = self._results.table("review_versions", ["agent"])["agent"]
        return find_teams(calls, questions, sorted({*calls["agent"].unique(), *reviewed}))

    def _are_teams_kept(self, known: pd.DataFrame) -> bool:
        """Whether the new rows name no new agent, and put no two teams on one question."""
        calls = self._new["calls"].select(["question", "agent"]).to_pandas()
        named = {*calls["agent"].unique(), *self._new["review_versions"]["agent"].to_pylist()}
        team = calls["agent"].map(team_by_agent(known))
        return named <= {*known["agent"]} and bool((team.groupby(calls["question"]).nunique() <= 1).all())

    @cached_property
    def _changed_calls(self) -> pd.Series:
        """For each agent, how many of its graded calls are on the changed questions, before or now."""
        agents = self._new["graded_call_versions"]["agent"].to_pylist()
        if self._base:
            before = self._base.arrow("graded_call_versions", ["question", "agent"], {}, ["agent"])
            agents += before["agent"].filter(pc.is_in(before["question"], self._changed)).to_pylist()
        return pd.Series(agents, dtype="str").value_counts()

    def _model_of(self, team: str) -> TeamModel | None:
        members, kept = members_by_team(self.teams)[team], None
        if self._base and members_by_team(stored_teams(self._base)).get(team) == members:
            kept = stored_model(self._base, team)
        changed = self._changed_calls.reindex(members).sum()
        if kept and not changed:
            return kept
        track, settings = (
            self._tracks.everyone.of_team(members),
            (self._base or self._results).settings.adaptive,
        )
        if not len(track.grade):
            return None
        if kept is None or self._is_thorough or changed > _REFIT_SHARE * len(track.grade):
            return learn_team(track, settings)
        level = RecentMean(track, settings).level
        return replace(kept, level=level, lineup=kept.lineup[kept.level.place(level.valid_from)])
