{% for name in ["questions", "calls", "grades", "outcomes", "decisions"] %}
select question
from {{ source("ledger", "raw_" ~ name) }}
where row_id > {{ run_value("graded_through_row") }}
    or known_at > {{ run_value("graded_at") }}
    {% if name in ["grades", "outcomes"] %}or resolved_at > {{ run_value("graded_at") }}{% endif %}
union
{% endfor %}
-- Any new or corrected price may bear on these.
select question from {{ source("ledger", "raw_questions") }} where symbol is not null
