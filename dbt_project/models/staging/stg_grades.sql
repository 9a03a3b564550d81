select
    row_id,
    question,
    agent,
    coalesce(variant, '') as variant,
    coalesce(sample, '') as sample_key,
    coalesce(made_at, '-infinity') as time_key,
    correct,
    {{ stated_resolution() }} as resolved_at,
    least(known_at, redated_at) as known_at,
    {{ valid_from("raw_grades", "question, agent, variant, made_at, sample") }} as valid_from
from {{ under_one_id("raw_grades") }}
left join {{ redatings("raw_grades", ["question", "agent", "variant", "made_at", "sample"], "correct") }} using (row_id)
