"""Posting urgent signals, digests and reports to KOBO_WEBHOOK_URL, so that none holds up another."""

from datetime import timedelta

from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import counted
from kobo.ledger.leases import lease
from kobo.oversight.signals import raise_signal, read_signals, signal_name
from kobo.oversight.webhook_receivers import PostFailed, Receiver, receiver_at, webhook_url
from kobo.records.ledger_schema import SIGNAL
from kobo.records.typed_records import Fields
from kobo.session import Session

# An older signal is not news.
_RECENT = timedelta(days=30)
# The kind of signal that tells a person of a rejected one, and so marks that one as set aside.
_REJECTED = "webhook_rejected"


def unposted_signals(session: Session) -> list[Fields]:
    """What is still to be posted and has not been set aside, oldest first. Without a webhook, nothing is."""
    return _unsent(session)[0] if webhook_url() else []


def post_signals(session: Session) -> int:
    """Post each signal once, and return how many arrived. If any failed, raise after trying the others."""
    if not (url := webhook_url()):
        return 0
    receiver = receiver_at(url)
    with lease(session.ledger, "webhook"):
        waiting, set_aside = _unsent(session)
        posted, failures, overtaken = _post_in_turn(session, receiver, waiting)
        problems = []
        for place, (signal, failure) in enumerate(failures):
            # A later signal arrived, so a second failure is this one's own, whatever the status says.
            if is_overtaken := place < overtaken and not failure.is_rejection:
                if (again := _post(session, receiver, signal)) is None:
                    posted += 1
                    continue
                failure = again
            if failure.is_rejection or (is_overtaken and not failure.is_outage):
                _set_aside(session, signal, failure)
                problems.append(f"The webhook rejected a signal ({failure}). `kobo signals` says which.")
            else:
                problems.append(f"The webhook failed ({failure}), and is tried again.")
        if problems:
            raise KoboError(" ".join([*dict.fromkeys(problems), f"Posted {counted(posted, 'signal')}."]))
        # The address or the receiver may have been put right since these were rejected.
        return posted + _post_in_turn(session, receiver, set_aside)[0]


def _unsent(session: Session) -> tuple[list[Fields], list[Fields]]:
    """The signals that wait to be posted, and those that are set aside."""
    with session.ledger.read() as reader:
        signals = read_signals(reader)
    names, since = {each["signal"] for each in signals}, stamp(session.now() - _RECENT)
    waiting: list[Fields] = []
    set_aside: list[Fields] = []
    for each in reversed(signals):
        is_urgent = each["priority"] != "medium" and each["kind"] != _REJECTED
        is_wanted = is_urgent or each["kind"] in ("digest", "weekly_report")
        if is_wanted and not each.get("is_sent") and each["raised_at"] > since:
            (set_aside if signal_name(_REJECTED, each["signal"]) in names else waiting).append(each)
    return waiting, set_aside


def _post_in_turn(
    session: Session, receiver: Receiver, signals: list[Fields]
) -> tuple[int, list[tuple[Fields, PostFailed]], int]:
    """Return how many arrived, those that failed, and how many of those came before the last to arrive."""
    posted, overtaken = 0, 0
    failures: list[tuple[Fields, PostFailed]] = []
    for signal in signals:
        if (failure := _post(session, receiver, signal)) is None:
            posted, overtaken = posted + 1, len(failures)
            continue
        failures.append((signal, failure))
        if failure.is_outage:
            break
    return posted, failures, overtaken


def _post(session: Session, receiver: Receiver, signal: Fields) -> PostFailed | None:
    try:
        receiver.send(signal)
    except PostFailed as failure:
        return failure
    with session.ledger.write("signal") as writer:
        writer.append(SIGNAL, [{"signal": signal["signal"], "is_sent": True}])
        notices = writer.current(SIGNAL, [signal_name(_REJECTED, signal["signal"])])
        writer.append(SIGNAL, [{"signal": each["signal"], "is_dismissed": True} for each in notices])
    return None


def _set_aside(session: Session, signal: Fields, failure: PostFailed) -> None:
    # The signal's own text is left out, since the next digest quotes this one.
    text = (
        f"The webhook rejected the {signal['kind']} signal of {signal['raised_at'][:16].replace('T', ' ')} "
        f"UTC ({failure}). It is tried again after each later post."
    )
    with session.ledger.write("signal") as writer:
        raise_signal(writer, _REJECTED, signal["signal"], text)
