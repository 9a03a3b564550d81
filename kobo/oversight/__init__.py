"""People in the loop: the approval gateway, the queue, verdicts, signals and post-mortems."""
