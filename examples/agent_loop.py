"""A live loop that asks only the agents it needs, pools their answers, and learns from each outcome.

The agents and the support tickets are simulated, so this needs no key and no network.
docs/guides/live-loop.md walks through it. Run it with `python examples/agent_loop.py`.
"""

import argparse
import random
from dataclasses import dataclass

from kobo import KoboError, Workspace

QUEUES = ["billing", "bug", "account"]
TICKETS_PER_BATCH = 50


@dataclass(frozen=True)
class SimulatedAgent:
    """Stands in for a model. KOBO is never told its true accuracy."""

    accuracy: float
    cost_usd: float

    def choose_queue(self, ticket: str, right_queue: str) -> tuple[str, float]:
        """Return an answer and a confidence, which is too high, as a model's often is."""
        # Seeded by ticket and agent, so that a reply does not depend on who else was asked.
        luck = random.Random(f"{ticket} {self.accuracy}")
        if luck.random() < self.accuracy:
            return right_queue, round(luck.uniform(0.8, 0.99), 2)
        wrong_queues = [queue for queue in QUEUES if queue != right_queue]
        return luck.choice(wrong_queues), round(luck.uniform(0.7, 0.9), 2)


AGENTS = {
    "large": SimulatedAgent(accuracy=0.92, cost_usd=0.020),
    "medium": SimulatedAgent(accuracy=0.88, cost_usd=0.004),
    "small": SimulatedAgent(accuracy=0.60, cost_usd=0.001),
}


def ask_agents(ws: Workspace, ticket: str, right_queue: str) -> list[str]:
    """Ask whomever KOBO names until it says to stop, and return who was asked.

    Only the simulated agents read `right_queue`. KOBO learns it later, as the outcome.
    """
    asked = []
    ws.record_question(ticket, options=QUEUES)
    while (route := ws.route(ticket, members=list(AGENTS))).ask:
        for name in route.ask:
            answer, confidence = AGENTS[name].choose_queue(ticket, right_queue)
            ws.record_call(ticket, name, answer=answer, confidence=confidence, cost_usd=AGENTS[name].cost_usd)
            asked.append(name)
    return asked


def run_batch(ws: Workspace, right_queues: dict[str, str]) -> str:
    """Answer a batch of tickets, record their outcomes, and return a line of the printed table."""
    asked: list[str] = []
    right = to_a_person = 0
    for ticket, right_queue in right_queues.items():
        asked += ask_agents(ws, ticket, right_queue)
        pooled = ws.pool(ticket)
        right += pooled.answer == right_queue
        to_a_person += not pooled.is_answered
    # Outcomes come later than calls. Recording them together also lets KOBO learn once for the whole batch.
    for ticket, right_queue in right_queues.items():
        ws.record_outcome(ticket, right_queue)
    cost_usd = sum(AGENTS[name].cost_usd for name in asked)
    return f"{len(asked):>5}  ${cost_usd:.2f}  {right:>5}  {to_a_person:>11}"


def has_calls(ws: Workspace) -> bool:
    try:
        return bool(ws.agents())
    except KoboError:
        # A workspace with no calls has nothing to list, and says so with this error.
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-w", "--workspace", default="agent-loop", help="a workspace that has no calls yet")
    parser.add_argument("--batches", type=int, default=6, help="how many batches of tickets to answer")
    arguments = parser.parse_args()
    ws = Workspace.open(arguments.workspace)
    # A second run would meet tickets whose outcomes are known, and so would look better than it is.
    if has_calls(ws):
        parser.error(f"The workspace '{ws.name}' already has calls. Name a new workspace with -w.")
    print(f"Three simulated agents sort simulated tickets, {TICKETS_PER_BATCH} to a batch.")
    print("batch  calls   cost  right  to a person")
    luck = random.Random(1)
    for batch in range(1, arguments.batches + 1):
        right_queues = {
            f"ticket-{batch}-{number}": luck.choice(QUEUES) for number in range(TICKETS_PER_BATCH)
        }
        print(f"{batch:>5}  {run_batch(ws, right_queues)}", flush=True)


if __name__ == "__main__":
    main()
