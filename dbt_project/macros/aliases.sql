{# A raw table in which a question that is stored under several ids has one. #}
{% macro under_one_id(table) -%}
    (
        select stored.* replace (coalesce(aliases.question, stored.question) as question)
        from {{ source("ledger", table) }} as stored
        left join {{ source("ledger", "question_aliases") }} as aliases on aliases.alias = stored.question
    ) as raw
{%- endmacro %}
