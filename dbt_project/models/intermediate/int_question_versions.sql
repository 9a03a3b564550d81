{{ config(materialized="incremental", incremental_strategy="append", pre_hook="{{ forget_changed_questions() }}") }}

with
epochs as {{ of_changed_questions("int_epochs") }},

questions as (
    select
        epochs.question,
        epochs.valid_from,
        {{ latest(["text", "options", "symbol", "horizon_days", "resolve_by", "is_regraded"] + context_dimensions()) }}
    from epochs
    join {{ ref("stg_questions") }} as stored
        on stored.question = epochs.question and stored.valid_from <= epochs.valid_from
    group by all
),

outcomes as (
    select
        epochs.question,
        epochs.valid_from,
        {{ latest(["outcome", "pnl"]) }},
        coalesce(
            arg_max(resolved_at, row_id), min(known_at) filter (outcome is not null), min(known_at)
        ) as resolved_at
    from epochs
    join {{ ref("stg_outcomes") }} as stored
        on stored.question = epochs.question
        and stored.valid_from <= epochs.valid_from
        and stored.known_at <= epochs.sees_until
    group by all
),

decisions as (
    select
        epochs.question,
        epochs.valid_from,
        {{ latest(["action", "decided_at", "decided_by", "size", "weights", "risk", "pnl"]) }}
    from epochs
    join {{ ref("stg_decisions") }} as stored
        on stored.question = epochs.question and stored.valid_from <= epochs.valid_from
    group by all
),

joined as (
    select
        epochs.*,
        questions.* exclude (question, valid_from, is_regraded),
        coalesce(questions.is_regraded, false) as is_regraded,
        outcomes.outcome,
        outcomes.resolved_at,
        decisions.* exclude (question, valid_from, pnl),
        coalesce(outcomes.pnl, decisions.pnl) as pnl,
        -- Elsewhere "hold" or "strong_buy" may be options in their own right.
        questions.symbol is not null or if(
            questions.options is null,
            coalesce(lower(outcomes.outcome) in ('up', 'down'), true),
            list_sort(list_transform(questions.options, lambda option: lower(option))) = ['down', 'up']
        ) as is_market
    from epochs
    left join questions using (question, valid_from)
    left join outcomes using (question, valid_from)
    left join decisions using (question, valid_from)
)

select
    *,
    {{ as_choice("outcome", "is_market") }} as outcome_choice,
    {{ as_choice("action", "is_market") }} as action_choice,
    json_merge_patch('{}', json_object(
        {% for name in context_dimensions() %}'{{ name }}', {{ name }}{{ ", " if not loop.last }}{% endfor %}
    ))::varchar as context
from joined
