with
called as (
    select
        question,
        count(*) as call_count,
        min(made_at) as first_call_at,
        bool_or(has_stray_outcome) as is_stray,
        max(resolved_at) as last_graded_at,
        -- The window of the last call that counts, since the team cannot act before it.
        arg_max_null(market_return, made_at) filter (state in ('graded', 'ungradable', 'open')) as market_return
    from {{ ref("calls") }}
    group by question
),

-- Where none are listed, probabilities by option show what the options are.
named as (
    select question, list(option order by option) as options
    from (
        select question, min(option) as option
        from (
            select question, unnest(coalesce(json_keys(probabilities), [answer])) as option
            from {{ ref("calls") }}
            where status = 'answered' and question in (select question from {{ ref("calls") }} where probabilities is not null)
        )
        {{ join_spelling("option", "spelled") }}
        where option is not null
        group by question, spelled.choice
    )
    group by question
),

-- An outcome that nobody gave, and that one slip of the hand would make of a word that somebody did.
slips as (
    select question, min(answer) filter (choice <> outcome_choice) as answer
    from (from {{ ref("int_question_versions") }} where valid_to = 'infinity' and options is null and not is_by_direction)
    join (select question, answer, choice from {{ ref("calls") }}) using (question)
    where if(
        length(outcome_choice) between 3 and 80 and length(choice) <= 80,
        damerau_levenshtein(choice, outcome_choice) <= 1 and not regexp_matches(choice || outcome_choice, '\d'),
        false
    )
    group by question
    having not bool_or(choice = outcome_choice)
)

select
    question,
    text,
    kind,
    array_to_string(coalesce(versions.options, named.options), '|') as options,
    len(coalesce(versions.options, named.options)) as option_count,
    unit,
    tolerance,
    symbol,
    horizon_days,
    resolve_by,
    case
        when outcome is not null and (not is_regraded or market_return is null or outcome_choice = 'void')
            then outcome
        when market_return > 0 then 'up'
        when market_return < 0 then 'down'
        when market_return = 0 then 'flat'
    end as outcome,
    case
        when is_stray then null
        when versions.outcome is not null and (not is_regraded or market_return is null or outcome_choice = 'void')
            then outcome_choice
        when market_return > 0 then 'up'
        when market_return < 0 then 'down'
        when market_return = 0 then 'neutral'
    end as outcome_choice,
    outcome_value,
    case
        when is_stray then 'every answer is yes or no, so it grades nobody'
        when slips.answer is not null then 'it is one slip away from the answer "' || slips.answer || '"'
    end as outcome_doubt,
    greatest(resolved_at, last_graded_at) as resolved_at,
    market_return,
    coalesce(call_count, 0) as call_count,
    first_call_at,
    context,
    {{ context_columns("versions") }}
from {{ ref("int_question_versions") }} as versions
left join called using (question)
left join slips using (question)
left join named using (question)
where valid_to = 'infinity'
order by first_call_at, question
