select agent, question, counts_from
from {{ ref("graded_call_versions") }}
qualify lead(counts_from) over (partition by agent, question order by counts_from)
    < coalesce(counts_until, 'infinity')
