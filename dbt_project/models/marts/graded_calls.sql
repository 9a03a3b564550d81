with
standing as (from {{ ref("graded_call_versions") }} where counts_until is null),

graded as (
    select calls.*, standing.samples
    from {{ ref("calls") }} as calls
    join standing
        on standing.question = calls.question
        and standing.agent = calls.agent
        and standing.variant is not distinct from calls.variant
    where state = 'graded'
),

sampled as (
    select
        *,
        count(*) over same_answer as backers,
        avg(grade) over same_answer as answer_grade
    from graded
    where samples > 1
    window same_answer as (partition by question, agent, variant, choice)
),

-- Samples go by their commonest answer. A tie goes by lot, so that it does not favour the right one.
calls as (
    select *, grade as answer_grade from graded where samples = 1
    union all by name
    select * exclude (backers) replace (
        {% for name in ["probability", "estimate", "brier", "loss"] %}avg({{ name }}) over tries as {{ name }},
        {% endfor %}
        {% for name in call_amounts() %}avg({{ name }}) over tries as {{ name }},
        {% endfor %}avg(signed_return) over tries as signed_return
    )
    from sampled
    window tries as (partition by question, agent, variant)
    qualify row_number() over (tries order by backers desc, md5(question || choice), made_at, sample) = 1
)

select
    standing.question,
    standing.agent,
    standing.variant,
    standing.made_at,
    standing.resolved_at,
    standing.confidence,
    standing.grade,
    standing.regime,
    {{ with_tags("questions.context", "standing.tags") }} as context,
    calls.loss,
    standing.samples,
    calls.{{ call_amounts() | join(", calls.") }},
    calls.answer,
    calls.choice,
    calls.answer_grade,
    calls.probability,
    calls.probabilities,
    calls.estimate,
    calls.brier,
    calls.grade_source,
    standing.is_doubtful,
    standing.share,
    questions.symbol,
    calls.signed_return,
    standing.tags,
    {{ context_columns("questions") }}
from standing
join calls
    on calls.question = standing.question
    and calls.agent = standing.agent
    and calls.variant is not distinct from standing.variant
join {{ ref("questions") }} as questions on questions.question = standing.question
order by standing.made_at, standing.question, standing.agent, standing.variant
