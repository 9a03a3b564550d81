with
versions as (
    select
        *,
        greatest(reviewed_at, valid_from) as counts_from,
        lead(valid_from) over (partition by question, task, agent, reviewed_at order by row_id) as counts_until
    from {{ ref("stg_reviews") }}
),

compared as (
    select
        versions.*,
        {{ context_columns("questions") }},
        graded.grade as agent_grade,
        questions.outcome_choice,
        {{ grade_of_number("spelled.number", "questions.outcome_value", "questions.tolerance") }} as number_grade,
        {{ as_choice("spelled", "questions.outcome_choice in ('up', 'down')") }} as final_choice
    from versions
    left join {{ ref("questions") }} as questions using (question)
    left join (
        select question, agent, avg(grade) as grade from {{ ref("graded_calls") }} group by all
    ) as graded using (question, agent)
    {{ join_spelling("final_answer", "spelled") }}
)

select
    agent,
    question,
    task,
    verdict,
    reviewed_at,
    reviewer,
    reason,
    final_answer,
    rating,
    edit_seconds,
    task_type,
    was_flagged,
    {{ context_columns("compared") }},
    agent_grade,
    case
        when verdict <> 'overridden' then null
        when number_grade is not null then number_grade
        when final_choice is not null and outcome_choice not in ('void', 'worked', 'failed', 'neutral')
            then (final_choice = outcome_choice)::double
        -- With no answer of their own to grade, the person was right if the agent was wrong.
        else 1 - agent_grade
    end as person_grade,
    counts_from,
    counts_until
from compared
where counts_from <= {{ run_value("now") }} and (counts_until is null or counts_from < counts_until)
order by agent, counts_from, question, task
