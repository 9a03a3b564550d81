select
    row_id,
    question,
    outcome,
    pnl,
    {{ stated_resolution() }} as resolved_at,
    least(known_at, redated_at) as known_at,
    {{ valid_from("raw_outcomes", "question") }} as valid_from
from {{ under_one_id("raw_outcomes") }}
left join {{ redatings("raw_outcomes", ["question"], "outcome") }} using (row_id)
