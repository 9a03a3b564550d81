select
    decisions.question,
    action,
    action_choice as choice,
    action_value as estimate,
    {{ grade_of_number("action_value", "outcome_value", "tolerance") }} as estimate_grade,
    decided_at,
    decided_by,
    size,
    weights,
    coalesce(risk, 0) as risk,
    pnl,
    resolved_at,
    windows.market_return,
    {{ side("action_choice") }} * windows.market_return as signed_return,
    windows.exited_at
from {{ ref("int_question_versions") }} as decisions
left join {{ ref("int_price_windows") }} as windows
    on windows.symbol = decisions.symbol
    and windows.horizon_days = decisions.horizon_days
    and windows.corrected_at = decisions.corrected_at
    and windows.moment = decisions.decided_at
where valid_to = 'infinity' and action is not null
order by decided_at, decisions.question
