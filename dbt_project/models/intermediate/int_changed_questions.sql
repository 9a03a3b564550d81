{% set through_row, graded_at = run_value("graded_through_row"), run_value("graded_at") %}

with
written as (
    {% for name in ["questions", "calls", "grades", "outcomes", "decisions"] %}
    select question
    from {{ source("ledger", "raw_" ~ name) }}
    where row_id > {{ through_row }}
        or known_at > {{ graded_at }}
        {% if name in ["grades", "outcomes"] %}or resolved_at > {{ graded_at }}{% endif %}
    {{ "union" if not loop.last }}
    {% endfor %}
),

-- A correction gives every question on its symbol a new epoch. Any other price bears on windows that reach it.
repriced as (
    select symbol, min(if(valid_from > '-infinity', '-infinity', date)) as first_date
    from {{ ref("stg_prices") }}
    where row_id > {{ through_row }} or greatest(closed_at, valid_from) > {{ graded_at }}
    group by symbol
),

-- The closes before that, each with how many of them are left from it on.
settled_closes as (
    select symbol, min(closed_at) as closed_at, row_number() over (partition by symbol order by date desc) as closes_left
    from {{ ref("stg_prices") }}
    join repriced using (symbol)
    where date < first_date
    group by symbol, date
),

on_symbols as (
    select question, symbol, horizon_days, coalesce(last_moment, '-infinity') as last_moment
    from (select distinct question, symbol from {{ ref("stg_questions") }} semi join repriced using (symbol))
    join (select question, max(horizon_days) as horizon_days from {{ ref("stg_questions") }} group by all) using (question)
    left join (
        select question, max(moment) as last_moment
        from (
            select question, made_at as moment from {{ ref("stg_calls") }}
            union all
            select question, decided_at from {{ ref("stg_decisions") }}
        )
        group by all
    ) using (question)
),

unsettled as (
    select question
    from on_symbols
    asof left join settled_closes
        on settled_closes.symbol = on_symbols.symbol and settled_closes.closed_at > on_symbols.last_moment
    where coalesce(closes_left, 0) <= coalesce(horizon_days, 0)
),

aliases as (from {{ source("ledger", "question_aliases") }}),

changed as (
    select coalesce(aliases.question, written.question) as question
    from written
    left join aliases on aliases.alias = written.question
    union
    select question from unsettled
)

select question from changed
union
select unnest([alias, question]) from aliases where question in (from changed)
