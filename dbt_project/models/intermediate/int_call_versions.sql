{{ config(materialized="incremental", incremental_strategy="append", pre_hook="{{ forget_changed_questions() }}") }}

with
questions as {{ of_changed_questions("int_question_versions") }},

calls as (
    -- An undated call was made when its first version was stored, and a corrected one stays in its first log.
    select stored.* replace (
        epochs.valid_from as valid_from,
        min(stored.made_at) over versions as made_at,
        last_value(stored.import_entry) over versions as import_entry
    )
    from {{ ref("int_epochs") }} as epochs
    join {{ ref("stg_calls") }} as stored
        on stored.question = epochs.question and stored.valid_from <= epochs.valid_from
    window versions as (
        partition by stored.question, epochs.valid_from, agent, variant, sample_key, time_key
        order by row_id desc rows between unbounded preceding and unbounded following
    )
    qualify row_number() over versions = 1
),

grades as (
    select
        epochs.question,
        epochs.valid_from,
        agent,
        variant,
        sample_key,
        time_key,
        arg_max(correct, row_id) as correct,
        coalesce(arg_max(resolved_at, row_id), min(known_at)) as graded_at
    from {{ ref("int_epochs") }} as epochs
    join {{ ref("stg_grades") }} as stored
        on stored.question = epochs.question
        and stored.valid_from <= epochs.valid_from
        and stored.known_at <= epochs.sees_until
    group by all
),

-- A forecast by option is read as its likeliest answer too.
forecasts as (
    select
        calls.* exclude (estimate, quantiles) replace (
            coalesce(by_option.likeliest, calls.answer) as answer,
            coalesce(by_option.confidence, calls.confidence) as confidence
        ),
        numbers.estimate,
        numbers.quantiles,
        numbers.loss as number_loss,
        by_option.option_count,
        by_option.brier as option_brier,
        coalesce(numbers.grade, by_option.grade) as forecast_grade
    from calls
    left join {{ ref("int_number_forecasts") }} as numbers using (row_id, valid_from)
    left join {{ ref("int_option_forecasts") }} as by_option using (row_id, valid_from)
),

-- What the answers together show of a question that lists no options.
answers as (
    select
        question,
        valid_from,
        bool_or(spelled.is_market_word) as has_market_word,
        bool_and(probability is not null or spelled.is_yes_or_no) and coalesce(max(option_count), 2) = 2
            as are_all_yes_or_no
    from forecasts as calls
    {{ join_spelling("calls.answer", "spelled") }}
    where status = 'answered'
    group by all
),

positions as (
    select
        calls.* exclude (row_id, confidence, tags),
        questions.valid_to,
        questions.corrected_at,
        {{ with_tags("questions.tags", "calls.tags") }} as tags,
        -- This is `is_pooled_by_direction`, in which the outcome has no say.
        questions.kind = 'market' or coalesce(questions.options is null and has_market_word, false) as is_market,
        questions.is_by_direction or (is_market and questions.outcome is null) as is_read_as_direction,
        coalesce(
            are_all_yes_or_no
            and questions.options is null
            and not questions.is_by_direction
            and outcome_choice not in ('yes', 'no', 'void', 'worked', 'failed'),
            false
        ) as has_stray_outcome,
        questions.is_reopened,
        questions.is_regraded,
        questions.outcome_choice,
        questions.action_choice,
        questions.outcome_value,
        if(questions.outcome is not null, questions.resolved_at, null) as outcome_at,
        grades.correct,
        grades.graded_at,
        windows.entered_at,
        windows.exited_at,
        windows.market_return,
        case when probability > 0.5 then 'yes' when probability < 0.5 then 'no' end as favoured,
        if(
            questions.kind = 'number',
            null,
            coalesce({{ as_choice("spelled", "is_read_as_direction", "questions.is_literal") }}, favoured)
        ) as taken,
        coalesce(greatest(probability, 1 - probability), calls.confidence) as confidence
    from forecasts as calls
    join questions using (question, valid_from)
    left join answers using (question, valid_from)
    left join grades using (question, valid_from, agent, variant, sample_key, time_key)
    {{ join_spelling("calls.answer", "spelled") }}
    left join {{ ref("int_price_windows") }} as windows
        on windows.symbol = questions.symbol
        and windows.horizon_days = questions.horizon_days
        and windows.corrected_at = questions.corrected_at
        and windows.moment = calls.made_at
),

compared as (
    select
        *,
        taken as choice,
        {{ side("coalesce(favoured, choice)") }} as side,
        side * market_return as signed_return,
        case
            when market_return is null or market_return = 0 then null
            when probability = 0.5 then 0.5
            else (signed_return > 0)::double
        end as price_grade,
        case
            when outcome_value is not null then forecast_grade
            when outcome_choice is null or outcome_choice = 'void' or has_stray_outcome then null
            when probabilities is not null and outcome_choice not in ('worked', 'failed') then forecast_grade
            when probability = 0.5 then 0.5
            when probability is not null and outcome_choice in ('yes', 'up', 'worked') then (side = 1)::double
            when probability is not null and outcome_choice in ('no', 'down', 'failed') then (side = -1)::double
            -- Only the chosen option was seen, so backing another one says nothing about it.
            when outcome_choice in ('worked', 'failed') then case
                when choice in ('worked', 'failed') then choice = outcome_choice
                when choice = action_choice then outcome_choice = 'worked'
                when choice in ('yes', 'no') and action_choice is null
                    then (choice = 'yes') = (outcome_choice = 'worked')
            end::double
            when is_read_as_direction and 'neutral' in (choice, outcome_choice) then null
            when is_read_as_direction and side is not null and {{ side("outcome_choice") }} is not null
                then (side = {{ side("outcome_choice") }})::double
            else (choice = outcome_choice)::double
        end as outcome_grade,
        case
            when is_regraded and price_grade is not null then 'prices'
            when correct is not null and not is_reopened then 'imported'
            when outcome_choice is not null or outcome_value is not null then 'outcome'
            when exited_at is not null then 'prices'
        end as grade_source,
        origin = 'replay' and not is_rule_based and not {{ run_value("count_replays") }} as is_uncounted_replay,
        least(
            outcome_at,
            -- A call cannot replace one that has been graded.
            case
                when is_reopened then null
                when sample is null then min(graded_at) over (partition by question, valid_from, agent, variant)
                else min(graded_at) over (partition by question, valid_from, agent, variant, sample)
            end,
            -- Once the first call's window has ended, a later caller has seen how it went.
            if(
                grade_source in ('imported', 'outcome'),
                null,
                min(exited_at) over (partition by question, valid_from) - interval 1 microsecond
            )
        ) as closes_at
    from positions
),

ranked as (
    select
        *,
        -- Nothing shows that an undated call came after its result.
        coalesce(made_at > closes_at and not is_undated, false) as is_late,
        status <> 'failed' and not is_uncounted_replay and not is_late as can_count,
        -- A call replaces an earlier one of its own sample, or all earlier ones if it has no sample.
        max(if(can_count and sample is null, made_at, null)) over (
            partition by question, valid_from, agent, variant
        ) as revised_at,
        made_at >= coalesce(revised_at, made_at) and row_number() over (
            partition by question, valid_from, agent, variant, sample
            order by can_count desc, made_at desc, is_undated
        ) = 1 as is_last,
        case grade_source
            when 'imported' then correct when 'outcome' then outcome_grade else price_grade
        end as earned,
        case grade_source
            when 'imported' then graded_at when 'outcome' then outcome_at else exited_at
        end as result_at,
        if(is_undated and result_at < made_at, made_at, result_at) as resolved_at,
        coalesce(resolved_at <= {{ run_value("now") }}, false) as is_resolved,
        choice is not null
            and max(correct) over same_answer > 0.5
            and min(correct) over same_answer < 0.5 as is_graded_both_ways
    from compared
    window same_answer as (partition by question, valid_from, choice)
)

select
    question,
    valid_from,
    valid_to,
    corrected_at,
    agent,
    nullif(variant, '') as variant,
    sample,
    made_at,
    is_undated,
    answer,
    choice,
    confidence,
    probability,
    probabilities,
    estimate,
    quantiles,
    {{ call_amounts() | join(", ") }},
    tags,
    transcript_row,
    is_market,
    has_stray_outcome,
    status,
    origin,
    import_entry,
    case
        when status <> 'answered' then status
        when is_uncounted_replay then 'replay'
        when is_late then 'late'
        when not is_last then 'superseded'
        when outcome_choice = 'void' then 'void'
        when not is_resolved then 'open'
        when earned is null then 'ungradable'
        else 'graded'
    end as state,
    if(state in ('graded', 'ungradable'), resolved_at, null) as resolved_at,
    if(state = 'graded', earned, null) as grade,
    case
        when state <> 'graded' then null
        when ranked.grade_source = 'outcome' and outcome_choice not in ('worked', 'failed') and option_count > 0
            then option_brier
        -- With two sides, the grade says whether the one that it favoured won.
        when probability is not null or option_count = 2
            then earned * (1 - confidence) ** 2 + (1 - earned) * confidence ** 2
        when ranked.grade_source = 'imported' then option_brier
    end as brier,
    if(state = 'graded', coalesce(number_loss, if(option_count > 2, 2, 1) * brier), null) as loss,
    if(state = 'graded', grade_source, null) as grade_source,
    coalesce(
        state = 'graded'
        and ranked.grade_source = 'imported'
        and (is_graded_both_ways or abs(correct - coalesce(price_grade, outcome_grade)) > 0.5),
        false
    ) as is_doubtful,
    count_if(state = 'graded') over (partition by question, valid_from, agent) = 1 as is_agents_only_grade,
    entered_at,
    exited_at,
    market_return,
    signed_return
from ranked
