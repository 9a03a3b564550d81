"""The warehouse's calls laid out as ballots, with what turned out true and when that became known."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2s

import numpy as np
import pandas as pd

from kobo.records.answer_matching import DIRECTIONS
from kobo.results.forecasts.calibration import coded_domains
from kobo.results.forecasts.options import Options, Said, option_named, options_of
from kobo.results.grouping import coded
from kobo.results.positions import places_of
from kobo.results.variants import parts_of_a_voice
from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.forecasts.timeline import Timeline, timeline_of
from kobo.scoring.running_sums import MOMENT, ratio

_CALL_COLUMNS = [
    "question", "agent", "variant", "sample", "made_at", "answer", "confidence", "probability",
    "is_market", "tags", "grade", "is_doubtful", "probabilities",
]  # fmt: skip
# An option with a probability of 0 keeps a ballot, so that it is still an option.
LEAST_PART = 1e-12


@dataclass(frozen=True)
class Poll:
    """Ballots, with the names behind their numbers."""

    ballots: Ballots
    labels: np.ndarray
    agents: Sequence[str]
    domains: Sequence[str]
    # A row of `calls` for each ballot, and of `questions` for each question.
    calls: pd.DataFrame
    questions: pd.DataFrame

    def renumbered(self, questions: np.ndarray) -> tuple[Ballots, list[str], list[str]]:
        """These questions' ballots, with their agents and their domains numbered afresh, and those names."""
        own = self.ballots.on(questions)
        (agents, agent), (domains, domain) = (
            np.unique(each, return_inverse=True) for each in (own.agent, own.domain)
        )
        own = replace(own, agent=agent, domain=domain)
        return own, [self.agents[each] for each in agents], [self.domains[each] for each in domains]


def arrange(calls: pd.DataFrame, questions: pd.DataFrame) -> Poll:
    """Lay out the calls that are graded or open, leaving out those that name no option."""
    calls = calls.loc[calls["state"].isin(("graded", "open")) & calls["estimate"].isna(), _CALL_COLUMNS]
    calls = _one_option_to_a_row(calls)
    place, agents = places_of(calls["question"], questions["question"]), coded(calls["agent"])
    order = np.lexsort((agents.codes, place))
    calls, place, agent = calls.iloc[order], place[order], agents.codes[order]
    every_options, option = _choices(calls, place, questions)
    is_cast = option >= 0
    calls, (asked, question) = calls[is_cast], np.unique(place[is_cast], return_inverse=True)
    questions, options = questions.iloc[asked].reset_index(drop=True), [every_options[each] for each in asked]
    counts = np.array([len(each.labels) for each in options], int)
    option, domains = (np.cumsum(counts) - counts)[question] + option[is_cast], coded_domains(questions)
    ballots = Ballots(
        question=question,
        option=option,
        agent=agent[is_cast],
        confidence=calls["confidence"].to_numpy(float),
        is_probability=(calls["probability"].notna() | calls["part"].notna()).to_numpy(),
        voice=_voices(calls),
        part=calls["part"].to_numpy(float),
        option_counts=counts,
        is_two_sided=np.array([each.is_two_sided for each in options], bool),
        is_open_ended=np.array([each.is_open_ended for each in options], bool),
        domain=domains.codes,
        truth=np.empty(counts.sum()),
    )
    truth = _truth(ballots, calls["grade"].to_numpy(float), options, questions)
    ballots, rows = merged(replace(ballots, truth=truth))
    labels = np.array([label for each in options for label in each.labels], object)
    return Poll(
        ballots, labels, agents.names, domains.names, calls.iloc[rows].reset_index(drop=True), questions
    )


def _one_option_to_a_row(calls: pd.DataFrame) -> pd.DataFrame:
    """Split each forecast by option into a certain call for each option, with its probability as `part`."""
    calls = calls.assign(part=np.nan)
    if not (is_split := calls["probabilities"].notna()).any():
        return calls
    chances = [json.loads(each) for each in calls["probabilities"][is_split]]
    parts = calls[is_split].iloc[np.repeat(np.arange(len(chances)), list(map(len, chances)))]
    options = pd.array([option for each in chances for option in each], "str")
    parts = parts.assign(
        # A call's grade is that of its likeliest option.
        grade=parts["grade"].where(parts["answer"].array == options),
        answer=options,
        confidence=1.0,
        part=[max(chance, LEAST_PART) for each in chances for chance in each.values()],
    )
    return pd.concat([calls[~is_split], parts])


def _voices(calls: pd.DataFrame) -> np.ndarray:
    """Each row's share of its agent's voice. The parts of one call have that call's index."""
    if not calls["part"].count():
        return parts_of_a_voice(calls)
    whole = calls[~calls.index.duplicated()]
    return (
        pd.Series(parts_of_a_voice(whole), whole.index)[calls.index].to_numpy()
        * calls["part"].fillna(1).to_numpy()
    )


def merged(ballots: Ballots) -> tuple[Ballots, np.ndarray]:
    """Merge an agent's samples and variants that agree into one ballot. Also returns the rows kept."""
    if (ballots.voice == 1).all():
        return ballots, np.arange(len(ballots.voice))
    keys = ballots.option * (ballots.agent.max() + 1) + ballots.agent
    _, rows, ballot = np.unique(keys, return_index=True, return_inverse=True)
    is_stated = ~np.isnan(ballots.confidence)
    confidence = ratio(
        np.bincount(ballot, np.nan_to_num(ballots.confidence) * ballots.voice),
        np.bincount(ballot, is_stated * ballots.voice),
    )
    kept = {name: getattr(ballots, name)[rows] for name in ("question", "option", "agent", "is_probability")}
    voice = np.bincount(ballot, ballots.voice)
    part = np.where(np.bincount(ballot, np.isnan(ballots.part)) > 0, np.nan, voice)
    return replace(ballots, **kept, confidence=confidence, voice=voice, part=part), rows


def timeline_for(
    names: pd.Series,
    question: np.ndarray,
    calls: pd.DataFrame,
    is_settled: np.ndarray,
    versions: pd.DataFrame,
) -> tuple[Timeline, np.ndarray, np.ndarray]:
    """The timeline of the questions with these ids, and when each was asked and settled.

    `question` numbers each of `calls`. A corrected outcome counts from its correction.
    """
    made_at = calls["made_at"].groupby(question)
    last_change = versions["counts_from"].groupby(places_of(versions["question"], names)).max()
    known_at = last_change.reindex(range(len(names))).where(is_settled).to_numpy(MOMENT)
    asked_at, last_call_at = (each.to_numpy(MOMENT) for each in (made_at.min(), made_at.max()))
    return timeline_of(asked_at, known_at, last_call_at, lots(names.tolist())), asked_at, known_at


def lots(questions: Iterable[str]) -> np.ndarray:
    """A random number for each question, which depends on its id alone."""
    return np.array(
        [int.from_bytes(blake2s(each.encode(), digest_size=4).digest()) for each in questions], int
    )


@lru_cache(maxsize=4096)
def with_tags(context: str, tags: str) -> str:
    """A question's context with a call's tags added, all as JSON."""
    return json.dumps(json.loads(tags) | json.loads(context), sort_keys=True)


def _choices(
    calls: pd.DataFrame, place: np.ndarray, questions: pd.DataFrame
) -> tuple[dict[int, Options], np.ndarray]:
    """The options of each question, by its place, and the one that each call chose, or -1."""
    codes, answers = pd.factorize(calls["answer"])
    side = np.where(calls["probability"].isna(), 0, np.where(calls["probability"] < 0.5, -1, 1))
    # A million calls say few different things, so each is made once.
    which, kinds = pd.factorize(codes * 3 + side + 1)
    texts = [*answers, None]
    distinct = [Said(texts[kind // 3], kind % 3 - 1) for kind in kinds.tolist()]
    said = [distinct[each] for each in which.tolist()]
    asked, starts, counts = np.unique(place, return_index=True, return_counts=True)
    about = questions.iloc[asked]
    options, chosen = {}, []
    for row, start, count, listed, is_market, has_symbol in zip(
        asked.tolist(),
        starts.tolist(),
        counts.tolist(),
        about["options"].astype("str").fillna("").tolist(),
        calls["is_market"].to_numpy(bool)[starts].tolist(),
        about["symbol"].notna().tolist(),
        strict=True,
    ):
        own = said[start : start + count]
        options[row] = found = options_of(frozenset(own), listed, is_market, has_symbol)
        chosen += [found.chosen.get(each, -1) for each in own]
    return options, np.array(chosen, int)


def _truth(
    ballots: Ballots, grade: np.ndarray, options: Sequence[Options], questions: pd.DataFrame
) -> np.ndarray:
    """1 for each option that turned out true and 0 for the rest, or NaN while the question is open."""
    truth, first = np.zeros(len(ballots.truth)), ballots.first_option
    # With two sides the grades tell the outcome, even where none was recorded.
    is_clear = np.isin(grade, (0, 1))
    says_first = is_clear & (grade == (ballots.option == first[ballots.question]))
    rose, sided = ratio(ballots.by_question(says_first), ballots.by_question(is_clear)), ballots.is_two_sided
    truth[first[sided]], truth[first[sided] + 1] = rose[sided], 1 - rose[sided]

    named = questions.loc[~sided & questions["outcome"].notna()]
    for row, outcome, is_direction in zip(
        named.index, named["outcome"], named["outcome_choice"].isin(DIRECTIONS), strict=True
    ):
        labels = options[row].labels
        if (option := option_named(outcome, labels, is_direction)) is not None:
            truth[first[row] + option] = 1
        elif options[row].is_open_ended:
            truth[first[row] + len(labels) - 1] = 1
    is_settled = (ballots.by_question(~np.isnan(grade)) > 0) & (ballots.over_options(truth) > 0)
    return np.where(is_settled[ballots.option_question], truth, np.nan)
