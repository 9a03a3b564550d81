# How the calls on a question become the team's answer.
model: pooling
trials: 2
seed: 0
search:
  pooling.method: [mixed, credibility]
