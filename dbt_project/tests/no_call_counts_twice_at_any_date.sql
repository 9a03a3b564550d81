select agent, question, variant, counts_from
from {{ ref("graded_call_versions") }}
qualify lead(counts_from) over (partition by agent, question, variant order by counts_from)
    < coalesce(counts_until, 'infinity')
