"""KOBO's messages and its own names for things, in the words of someone who is in the app.

The library's advice names commands and flags. Here each becomes the page or the control that does the same.
A command stays only where the terminal is the one way, as for restoring a backup.
"""

import re

from markupsafe import Markup, escape

from kobo.scoring import verdicts
from kobo.web.reading_form import CONTROLS, FIELD_LABELS

ADD_DATA = "“Add data”"
_REASONS = {
    verdicts.NO_GRADE: "None of its calls has a result yet.",
    verdicts.IS_THE_BASELINE: "It is what the others are judged against.",
    verdicts.IN_DOUBT: "Too many of its grades are in doubt.",
    verdicts.COULD_BE_LUCK: "Luck could still explain how far it is ahead or behind.",
    verdicts.TOO_FEW: "It has too few independent results.",
    verdicts.NOTHING_TO_COMPARE: "There is no teammate or fixed answer to compare it with.",
}
# KOBO's names for states and kinds, where the name itself would not do.
NAMES = {
    "human_gate": "A person approves everything",
    "notify": "Goes ahead unless you object",
    "auto": "Goes ahead, and tells you",
    "full": "Goes ahead",
    "window": "Goes ahead soon",
    "waiting": "Waits for you",
    "no_quorum": "Too few answered",
    "needs_person": "Waits for you",
    "proposed": "Waits for you",
    "started": "Running",
    "unknown": "Cut short",
    "superseded": "Revised later",
    "late": "Came too late",
    "ungradable": "Cannot be graded",
    "replay": "Replay, not counted",
    "auto_approved": "Went ahead alone",
    "promotion": "More autonomy",
    "post_mortem": "Bad miss",
    "regime": "Market regime",
}
_ADVICE = [
    (r" ?(: see|\. See) `kobo show \w+`", ""),
    (r" `kobo (report|signals)` says (why|which)\.", ""),
    (r" Write \S+@VARIANT for one variant\.", ""),
    (r" \(the setting [\w.]+ counts them\)", ""),
    (r"Warning \(!\): some", "Some"),
    (r"Warning: a", "A"),
    (r"\bcalls count\b", "calls are graded"),
    (r"\bcall counts\b", "call is graded"),
    (r"The notes say how\.", "“About these numbers” says how."),
    (r"^Routing would", "Asking the agents in turn, and stopping once the answer is sure enough, would"),
    (r": a few agents were never sure enough to stop at", ""),
    (r"so there is no signed return", "so KOBO cannot say what they would have earned"),
    (r"so the regime is unknown", "so the calls cannot be split by the state of the market"),
    (r" or set FRED_API_KEY", ""),
    (
        r"Too few past outcomes: (\S+) of the (\S+) questions needed",
        r"It takes \2 settled questions to trust the team alone, and there are \1",
    ),
    (r" --map can name a field(, and --tag keeps one as context)?\.", ""),
    (r", each with its .*?: (.*)\. --map COLUMN= leaves one out, .*", r": \1."),
    (r" --map \S+ (leaves it out|keeps it as text)\.| --map can name others\.", ""),
    (r"Uncertified, so a person", "A person"),
    (r"(,| and) 0 (were replaced by revisions|are further samples|are failures|are unsettled)", ""),
    (r"^On [^=]+=(.+) the order changes", r"On \1 the order changes"),
    (r"^Real pnl totals", "The profit of real decisions totals"),
    (
        r"import each symbol's prices and run `kobo report --regrade[^`]*`",
        "add each symbol's prices, and settle them on the list of doubtful questions",
    ),
    (r" \(--regrade settles from prices\)", ""),
    (
        r"Check these outcomes, and import any that you mend",
        "Check these outcomes, and correct any on its question's page",
    ),
    (r"(void) with `kobo import outcomes FILE`", r"\1 on its page"),
    (r"`kobo import prices FILE` adds them", f"Add them under {ADD_DATA}"),
    (r"and `kobo import prices FILE`", "and its prices"),
    (r"use `kobo import market`", f"add it under {ADD_DATA}"),
    (r"(with|as) `kobo import \w+ FILE[^`]*`", f"under {ADD_DATA}"),
    (r"with `--symbol (\S+)`", r"under the symbol \1"),
    (r"with `kobo undo`", "in the audit trail"),
    (r"Run `kobo refresh( -w \S+)?`", "Press Refresh"),
    (r"`kobo refresh( -w \S+)?`", "A refresh"),
    (r" Give this one an id of its own with --id\.", " Word this one differently."),
    (r"--symbol and --horizon-days", "a symbol and a horizon"),
    (r"horizon_days", "horizon"),
    (r"An override needs one of these reasons: .*", "Choose a reason for the override."),
    (r" Choose another workspace with -w\.", ""),
    (r"\? --dry-run shows them", "? The table of columns shows them"),
]
_WORD_END = r"(?=[.,]?(?:\s|$))"
# A flag, with the verb before it, and after it either NAME=VALUE or the next word.
_FLAG = re.compile(
    r"(?:\b([Pp]ass|[Aa]dd) )?(?<![\w-])--([a-z][a-z-]+)"
    rf"(?: ([^\s=]+)=([^\s,]*?){_WORD_END}| ([^\s-]\S*?){_WORD_END})?"
)
# The refusal of one field starts with its name.
_FIELD = re.compile(r"^([a-z_]+): (?=')")
_CODE = re.compile("`([^`]+)`")


def name_of(name: str) -> str:
    return NAMES.get(name) or name.replace("_", " ").capitalize()


def reason_of(reason: str) -> str:
    """Why an agent has its verdict, as a sentence."""
    said = reason.replace("the baseline", "the best fixed answer")
    return _REASONS.get(reason) or (f"I{said[1:]}." if said.startswith(("it ", "its ")) else f"It {said}.")


def in_the_app(message: str) -> Markup:
    """One of KOBO's own messages, for a page. It is escaped, so that a user's text inside it stays text."""
    for pattern, replacement in _ADVICE:
        message = re.sub(pattern, replacement, message)
    message = _FIELD.sub(lambda match: f"{FIELD_LABELS.get(match[1], match[1].capitalize())}: ", message)
    # Every second part was between backticks, and is a command for a terminal.
    parts = _CODE.split(message)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else escape(_FLAG.sub(_control_for, part))
        for place, part in enumerate(parts)
    )


def _control_for(match: re.Match[str]) -> str:
    """The control of the upload page that does what this flag does."""
    verb, flag, column, field, word = match.groups()
    use = "" if verb is None else "Use " if verb[0].isupper() else "use "
    rest = f" {word}" if word else f" {column}={field}" if column else ""
    if flag == "map" and column:
        which = "a column" if column == "COLUMN" else f"“{column}”"
        return f"{use}{which} read as “{FIELD_LABELS.get(field, field) or 'Left out'}”"
    if flag == "set" and column:
        return f"{use}“{FIELD_LABELS.get(column, column)} for every row”"
    if flag in ("map", "tag"):
        return f"{use}the table of columns" + ("" if word and word.isupper() else rest)
    if (control := CONTROLS.get(flag.replace("-", "_"))) is None:
        return match[0]
    if word in control.choices:
        return f"{use}“{control.label}: {control.choices[word]}”"
    return f"{use}“{control.label}”" + ("" if word and (word.isupper() or "|" in word) else rest)
