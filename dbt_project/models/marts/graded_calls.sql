with standing as (
    select agent, question, regime, share from {{ ref("graded_call_versions") }} where counts_until is null
)

select
    question,
    agent,
    calls.variant,
    calls.made_at,
    calls.resolved_at,
    calls.confidence,
    calls.grade,
    standing.regime,
    questions.context,
    calls.answer,
    calls.choice,
    calls.probability,
    calls.grade_source,
    calls.is_doubtful,
    standing.share,
    questions.symbol,
    calls.signed_return,
    {{ context_columns("questions") }}
from {{ ref("calls") }} as calls
join standing using (question, agent)
join {{ ref("questions") }} as questions using (question)
where calls.state = 'graded'
order by calls.made_at, question, agent
