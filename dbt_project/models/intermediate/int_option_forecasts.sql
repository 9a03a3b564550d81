{{ config(materialized="view") }}

with
stated as (
    select row_id, question, unnest(map_entries(probabilities::json::map(varchar, double)), recursive := true)
    from {{ of_changed_questions("stg_calls") }}
    where probabilities is not null
),

matched as (
    select
        row_id,
        questions.valid_from,
        key as option,
        value as chance,
        chance = max(chance) over (partition by row_id, questions.valid_from) as is_likeliest,
        if(
            outcome_choice = 'void',
            null,
            {{ as_choice("spelled", "is_by_direction", "is_literal") }} = outcome_choice
        )::int as happened
    from stated
    join {{ ref("int_question_versions") }} as questions using (question)
    {{ join_spelling("key", "spelled") }}
)

select
    row_id,
    valid_from,
    -- A tie goes by lot, so that it does not favour the first option.
    arg_min(option, md5(option)) filter (is_likeliest) as likeliest,
    max(chance) as confidence,
    count(*) as option_count,
    avg(happened) filter (is_likeliest) as grade,
    -- An outcome that the call did not name had a probability of 0.
    (sum((chance - happened) ** 2 order by option) + 1 - max(happened)) / 2 as brier
from matched
group by row_id, valid_from
