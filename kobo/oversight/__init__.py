"""People in the loop: approvals, the review queue, reviews, signals, digests and post-mortems."""
