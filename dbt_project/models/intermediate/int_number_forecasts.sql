{{ config(materialized="view") }}

with
stated as (
    select
        calls.row_id,
        questions.valid_from,
        outcome_value,
        tolerance,
        -- An answer may have been stored before its question was known to be a number.
        coalesce(calls.estimate, if(calls.quantiles is null, spelled.number, null)) as stated_estimate,
        coalesce(map_entries(calls.quantiles::json::map(double, double)), []) as stated_levels
    from {{ of_changed_questions("int_question_versions") }} as questions
    join {{ ref("stg_calls") }} as calls using (question)
    {{ join_spelling("calls.answer", "spelled") }}
    where kind = 'number'
),

-- This is `by_level`: the estimate stands in for a median that the quantiles lack.
completed as (
    select
        *,
        list_sort(if(
            stated_estimate is null or list_contains(list_transform(stated_levels, lambda each: each.key), 0.5),
            stated_levels,
            list_append(stated_levels, {'key': 0.5::double, 'value': stated_estimate})
        )) as levels,
        list_filter(levels, lambda each: each.key <= 0.5)[-1] as below,
        list_filter(levels, lambda each: each.key >= 0.5)[1] as above
    from stated
),

estimated as (
    select
        *,
        -- A range alone gives its middle.
        coalesce(
            stated_estimate,
            below.value + (above.value - below.value) * (0.5 - below.key) / nullif(above.key - below.key, 0),
            below.value
        ) as estimate
    from completed
)

select
    row_id,
    valid_from,
    estimate,
    to_json(map_from_entries(levels))::varchar as quantiles,
    {{ grade_of_number("estimate", "outcome_value", "tolerance") }} as grade,
    -- The weighted interval score: twice the pinball loss, over the levels. For an estimate it is the error.
    list_avg(list_transform(
        levels, lambda each: 2 * abs(outcome_value - each.value) * if(outcome_value < each.value, 1 - each.key, each.key)
    )) as loss
from estimated
where estimate is not null
