with
market_questions as (
    select * from {{ ref("int_question_versions") }} where symbol is not null and horizon_days is not null
),

wanted as (
    select symbol, horizon_days, corrected_at, made_at as moment
    from market_questions
    join (select question, made_at from {{ of_changed_questions("stg_calls") }}) using (question)
    union
    select symbol, horizon_days, corrected_at, decided_at from market_questions where decided_at is not null
),

prices as (
    select * from {{ ref("stg_prices") }}
    semi join market_questions using (symbol)
    where closed_at <= {{ run_value("now") }}
),

editions as (select distinct symbol, valid_from as edition from prices),

days as (
    select editions.edition, prices.*
    from editions
    join prices on prices.symbol = editions.symbol and prices.valid_from <= editions.edition
    qualify row_number() over (partition by prices.symbol, edition, date order by row_id desc) = 1
),

numbered as (
    select
        *,
        row_number() over by_date as day_number,
        -- No return may span a hole in the series, or two adjustments.
        coalesce(
            date - lag(date) over by_date > {{ run_value("max_gap_days") }} or basis <> lag(basis) over by_date,
            true
        ) as starts_run,
        {{ unit_step("lag(adjusted) over by_date", "adjusted") }} as unit_step,
        {{ unit_step("open", "close") }} <> 0 as has_two_units
    from days
    window by_date as (partition by symbol, edition order by date)
),

runs as (
    select *, count_if(starts_run) over by_date as run, sum(unit_step) over by_date as unit
    from numbered
    window by_date as (partition by symbol, edition order by date)
),

entered as (
    select wanted.*, runs.* exclude (symbol)
    from wanted
    asof join editions on editions.symbol = wanted.symbol and editions.edition <= wanted.corrected_at
    asof join runs
        on runs.symbol = wanted.symbol and runs.edition = editions.edition and runs.closed_at > wanted.moment
    -- A run's first close is the first after the call only if no other close lies between them.
    where not runs.starts_run or wanted.moment >= runs.previous_closed_at
)

select
    entered.symbol,
    entered.horizon_days,
    entered.corrected_at,
    entered.moment,
    if(entered.horizon_days = 0, entered.opened_at, entered.closed_at) as entered_at,
    exits.closed_at as exited_at,
    if(entered.horizon_days = 0, exits.close / exits.open, exits.adjusted / entered.adjusted) - 1
        as market_return
from entered
join runs as exits
    on exits.symbol = entered.symbol
    and exits.edition = entered.edition
    and exits.run = entered.run
    and exits.unit = entered.unit
    and exits.day_number = entered.day_number + entered.horizon_days
where entered.horizon_days > 0
    or (entered.moment < entered.opened_at and entered.open > 0 and not entered.has_two_units)
