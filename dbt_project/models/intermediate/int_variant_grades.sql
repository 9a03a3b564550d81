{{ config(materialized="view") }}

{% set key = "question, valid_from, agent" %}

with
graded as (from {{ ref("int_call_versions") }} where state = 'graded'),

-- Each sample changes its variant's mean from the moment that it is graded.
running as (
    select
        {{ key }},
        coalesce(variant, '') as variant,
        resolved_at,
        min(made_at) over so_far as made_at,
        min(coalesce(entered_at, made_at)) over so_far as starts_at,
        max(coalesce(exited_at, resolved_at)) over so_far as ends_at,
        avg(confidence) over so_far as confidence,
        avg(grade) over so_far as grade,
        bool_or(is_doubtful) over so_far as is_doubtful,
        count(*) over so_far as samples,
        first(tags) over in_turn as tags
    from graded
    where not is_agents_only_grade
    window
        so_far as (partition by {{ key }}, variant order by resolved_at),
        in_turn as (partition by {{ key }}, variant order by resolved_at, made_at, sample)
    qualify row_number() over (partition by {{ key }}, variant, resolved_at) = 1
),

-- Each new variant changes the others' shares, so all of an agent's rows start again at each grade.
moments as (
    select
        {{ key }},
        resolved_at as moment,
        any_value(corrected_at) as corrected_at,
        any_value(valid_to) as valid_to,
        lead(resolved_at) over (partition by {{ key }} order by resolved_at) as next_moment
    from graded
    where not is_agents_only_grade
    group by {{ key }}, resolved_at
),

variants as (select distinct {{ key }}, variant from running),

side_by_side as (
    select
        running.* exclude (valid_from) replace (nullif(running.variant, '') as variant),
        min(running.made_at) over by_agent as first_made_at,
        1 / count(*) over by_agent as variant_share,
        corrected_at,
        running.valid_from as epoch,
        greatest(moment, running.valid_from) as counts_from,
        least(next_moment, valid_to) as counts_until
    from (from moments join variants using ({{ key }})) as wanted
    asof join running
        on running.question = wanted.question
        and running.valid_from = wanted.valid_from
        and running.agent = wanted.agent
        and running.variant = wanted.variant
        and running.resolved_at <= wanted.moment
    window by_agent as (partition by running.question, running.valid_from, running.agent, moment)
)

select
    question,
    agent,
    variant,
    resolved_at,
    made_at,
    coalesce(entered_at, made_at) as starts_at,
    coalesce(exited_at, resolved_at) as ends_at,
    confidence,
    grade,
    is_doubtful,
    1::bigint as samples,
    tags,
    made_at as first_made_at,
    1::double as variant_share,
    corrected_at,
    valid_from as epoch,
    greatest(resolved_at, valid_from) as counts_from,
    valid_to as counts_until
from graded
where is_agents_only_grade
union all by name
from side_by_side
