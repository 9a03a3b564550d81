with
graded as (
    select calls.*, questions.symbol, {{ context_columns("questions") }}
    from {{ ref("int_variant_grades") }} as calls
    join {{ ref("int_question_versions") }} as questions
        on questions.question = calls.question and questions.valid_from = calls.epoch
),

-- A call's share is fixed among the calls graded alongside it, so no later correction moves it.
windows as (
    select
        agent,
        symbol,
        question,
        first_made_at,
        min(corrected_at) as cohort,
        arg_min(starts_at, (epoch, counts_from, made_at)) as starts_at,
        arg_min(ends_at, (epoch, counts_from, made_at)) as ends_at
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
        first_made_at,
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
        placed.* exclude (counts_from, counts_until),
        coalesce(regimes.regime, 'unknown') as regime,
        greatest(placed.counts_from, regimes.valid_from) as counts_from,
        least(placed.counts_until, regimes.valid_to) as counts_until
    from placed
    left join regimes on regimes.known_at = placed.regime_known_at
    where greatest(placed.counts_from, regimes.valid_from) < least(placed.counts_until, regimes.valid_to)
),

crowds as (
    select
        moments.question,
        moments.counts_from,
        sum(grade * variant_share) / sum(variant_share) as question_accuracy,
        round(sum(variant_share))::bigint as question_calls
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
    tags,
    samples,
    coalesce(shares.share, 1) * variant_share as share,
    is_doubtful,
    question_accuracy,
    question_calls,
    counts_from,
    nullif(counts_until, 'infinity') as counts_until
from spans
left join shares using (agent, symbol, question, first_made_at)
join crowds using (question, counts_from)
order by agent, counts_from, question, variant
