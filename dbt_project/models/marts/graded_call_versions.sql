with
graded as (
    select calls.*, questions.symbol, {{ context_columns("questions") }}
    from {{ ref("int_call_versions") }} as calls
    join {{ ref("int_question_versions") }} as questions using (question, valid_from)
    where state = 'graded'
),

-- A call's share is fixed among the calls graded alongside it, so no later correction moves it.
windows as (
    select
        agent,
        symbol,
        question,
        made_at,
        min(corrected_at) as cohort,
        arg_min(coalesce(entered_at, made_at), valid_from) as starts_at,
        arg_min(coalesce(exited_at, resolved_at), valid_from) as ends_at
    from graded
    where symbol is not null
    group by all
),

-- Only the part of a window that no earlier-ending window covered is new evidence.
shares as (
    select
        agent,
        symbol,
        question,
        made_at,
        max(ends_at) over (
            partition by agent, symbol, cohort order by ends_at groups between 1 preceding and 1 preceding
        ) as covered_until,
        coalesce(
            epoch(ends_at - greatest(starts_at, covered_until)) / nullif(epoch(ends_at - starts_at), 0), 1
        ) / count(*) over (partition by agent, symbol, cohort, ends_at) as share
    from windows
),

regimes as (
    select
        known_at,
        expires_at,
        regime,
        coalesce(valid_from, '-infinity') as valid_from,
        coalesce(valid_to, 'infinity') as valid_to
    from {{ source("market", "regime_versions") }}
),

placed as (
    select graded.*, if(graded.made_at < days.expires_at, days.known_at, null) as regime_known_at
    from graded
    asof left join (select distinct known_at, expires_at from regimes) as days on days.known_at <= graded.made_at
),

spans as (
    select
        placed.* exclude (valid_from, valid_to),
        coalesce(regimes.regime, 'unknown') as regime,
        greatest(placed.resolved_at, placed.valid_from, regimes.valid_from) as counts_from,
        least(placed.valid_to, regimes.valid_to) as counts_until
    from placed
    left join regimes on regimes.known_at = placed.regime_known_at
    where counts_from < counts_until
),

crowds as (
    select moments.question, moments.counts_from, avg(grade) as question_accuracy, count(*) as question_calls
    from (select distinct question, counts_from from spans) as moments
    join spans
        on spans.question = moments.question
        and spans.counts_from <= moments.counts_from
        and moments.counts_from < spans.counts_until
    group by all
)

select
    agent,
    question,
    variant,
    made_at,
    resolved_at,
    confidence,
    grade,
    regime,
    {{ context_columns("spans") }},
    coalesce(shares.share, 1) as share,
    is_doubtful,
    question_accuracy,
    question_calls,
    counts_from,
    nullif(counts_until, 'infinity') as counts_until
from spans
left join shares using (agent, symbol, question, made_at)
join crowds using (question, counts_from)
order by agent, counts_from, question
