{{ config(materialized="incremental", incremental_strategy="append", pre_hook="{{ forget_changed_questions() }}") }}

with
epochs as {{ of_changed_questions("int_epochs") }},

questions as (
    select
        epochs.question,
        epochs.valid_from,
        {{ latest(["text", "options", "symbol", "horizon_days", "resolve_by", "is_regraded", "tags"] + context_dimensions()) }},
        {{ latest(["unit"]) }},
        arg_max(kind, row_id) as declared_kind,
        arg_max(tolerance, row_id) as stated_tolerance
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
        list_transform(questions.options, lambda option: lower(option)) as lower_options,
        coalesce(listed.is_literal, false) as is_literal,
        if(list_contains(lower_options, lower(outcomes.outcome)), null, result.no_result) as lacks_result,
        coalesce(lacks_result = 'pending', false) as is_reopened,
        if(is_reopened, null, outcomes.outcome) as outcome,
        if(is_reopened, null, outcomes.resolved_at) as resolved_at,
        decisions.* exclude (question, valid_from, pnl),
        coalesce(if(is_reopened, null, outcomes.pnl), decisions.pnl) as pnl,
        -- This is `kind_of`.
        case
            when declared_kind = 'number' then 'number'
            when questions.symbol is not null then 'market'
            else coalesce(listed.implied_kind, 'choice')
        end as kind,
        -- This is `is_graded_by_direction`. Until there is an outcome, calls are compared with the action.
        kind = 'market' or coalesce(
            case
                when questions.options is not null then false
                when outcomes.outcome is not null and not is_reopened then result.choice in ('up', 'down')
                else done.signal in ('up', 'down')
            end,
            false
        ) as is_by_direction
    from epochs
    left join questions using (question, valid_from)
    left join outcomes using (question, valid_from)
    left join decisions using (question, valid_from)
    left join {{ source("ledger", "option_lists") }} as listed on listed.options = questions.options
    {{ join_spelling("outcomes.outcome", "result") }}
    {{ join_spelling("decisions.action", "done") }}
)

select
    joined.* exclude (lower_options, lacks_result, declared_kind, stated_tolerance),
    coalesce(
        nullif(lacks_result, 'pending'),
        if(kind = 'number', null, {{ as_choice("result", "is_by_direction", "is_literal") }})
    ) as outcome_choice,
    if(kind = 'number', null, {{ as_choice("done", "is_by_direction", "is_literal") }}) as action_choice,
    if(kind = 'number', result.number, null) as outcome_value,
    if(kind = 'number', done.number, null) as action_value,
    case
        when kind <> 'number' then null
        when stated_tolerance is null then {{ run_value("default_tolerance") }} * abs(outcome_value)
        when ends_with(stated_tolerance, '%') then rtrim(stated_tolerance, '%')::double / 100 * abs(outcome_value)
        else stated_tolerance::double
    end as tolerance,
    json_merge_patch('{}', json_object(
        {% for name in context_dimensions() %}'{{ name }}', {{ name }}{{ ", " if not loop.last }}{% endfor %}
    ), coalesce(tags, '{}'))::varchar as context
from joined
{{ join_spelling("outcome", "result") }}
{{ join_spelling("action", "done") }}
