"""The claim check against people's labels in Factcheck-GPT: `python benchmarks/claims.py [EVERY_NTH_PAIR]`.

The pairs have no quote, so the whole passage stands for one. The entailment model needs the `train` extra.
"""

import json
import sys
from pathlib import Path

from sklearn.metrics import precision_score, recall_score

from kobo.agents.messages import Claim, Evidence
from kobo.agents.verification.claim_checks import check_claims, entailment_judge

DATA = Path(__file__).parents[2] / "shared" / "data" / "claims" / "factcheck_stance.jsonl"
JUDGES = {
    "mechanical checks alone": lambda pairs: [True] * len(pairs),
    "with the entailment model": entailment_judge("cross-encoder/nli-deberta-v3-xsmall"),
}


def main():
    rows = [json.loads(line) for line in DATA.read_text().splitlines()][
        :: int(sys.argv[1]) if sys.argv[1:] else 1
    ]
    rows.sort(key=lambda row: len(row["evidence"]))
    evidence = [
        Evidence(label=f"E{at}", doc_id="", citation="", text=row["evidence"]) for at, row in enumerate(rows)
    ]
    claims = [
        Claim(text=row["claim"], evidence=f"E{at}", quote=row["evidence"]) for at, row in enumerate(rows)
    ]
    truth = [row["stance"] == "completely-support" for row in rows]
    print(f"{len(rows):,} pairs, {sum(truth):,} of them completely supported")
    for name, judge in JUDGES.items():
        said = [claim.is_verified for claim in check_claims(claims, evidence, judge)]
        print(
            f"{name}: precision {precision_score(truth, said):.2f}, recall {recall_score(truth, said):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
