-- An epoch is a span in which what was known about a question did not change. Most have one.
with
records as (
    {% for name in ["questions", "calls", "grades", "outcomes", "decisions"] %}
    select question, valid_from from {{ of_changed_questions("stg_" ~ name) }} {{ "union" if not loop.last }}
    {% endfor %}
),

symbols as (
    select distinct question, symbol from {{ of_changed_questions("stg_questions") }} where symbol is not null
),

corrections as (
    select question, valid_from from records
    union
    select symbols.question, prices.valid_from
    from symbols
    join (select distinct symbol, valid_from from {{ ref("stg_prices") }}) as prices using (symbol)
),

-- Where grades, an outcome and prices compete, one that arrives later must not rewrite the past.
contested as (
    select question from symbols
    union
    (
        select question from {{ of_changed_questions("stg_grades") }}
        intersect
        select question from {{ ref("stg_outcomes") }}
    )
),

arrivals as (
    select question, known_at from {{ ref("stg_grades") }} semi join contested using (question)
    union
    select question, known_at from {{ ref("stg_outcomes") }} semi join contested using (question)
),

starts as (
    select question, valid_from, max(corrected_at) as corrected_at
    from (
        select question, valid_from, valid_from as corrected_at from corrections
        union all
        select question, known_at, null from arrivals
    )
    where valid_from <= {{ run_value("now") }}
    group by all
)

select
    question,
    valid_from,
    lead(valid_from, 1, 'infinity'::timestamp) over by_time as valid_to,
    max(corrected_at) over by_time as corrected_at,
    -- Grades and outcomes that became known after this moment are hidden from the epoch.
    if(question in (from contested), valid_from, {{ run_value("now") }}) as sees_until
from starts
window by_time as (partition by question order by valid_from)
