with
called as (
    select
        question,
        count(*) as call_count,
        min(made_at) as first_call_at,
        max(resolved_at) as last_graded_at,
        -- The window of the last call that counts, since the team cannot act before it.
        arg_max_null(market_return, made_at) filter (state in ('graded', 'ungradable', 'open')) as market_return
    from {{ ref("calls") }}
    group by question
)

select
    question,
    text,
    array_to_string(options, '|') as options,
    len(options) as option_count,
    symbol,
    horizon_days,
    resolve_by,
    case
        when outcome is not null and (not is_regraded or market_return is null or outcome_choice = 'void')
            then outcome
        when market_return > 0 then 'up'
        when market_return < 0 then 'down'
        when market_return = 0 then 'flat'
    end as outcome,
    case
        when versions.outcome is not null and (not is_regraded or market_return is null or outcome_choice = 'void')
            then outcome_choice
        when market_return > 0 then 'up'
        when market_return < 0 then 'down'
        when market_return = 0 then 'neutral'
    end as outcome_choice,
    greatest(resolved_at, last_graded_at) as resolved_at,
    market_return,
    coalesce(call_count, 0) as call_count,
    first_call_at,
    context,
    {{ context_columns("versions") }}
from {{ ref("int_question_versions") }} as versions
left join called using (question)
where valid_to = 'infinity'
order by first_call_at, question
