{# A correction counts from when it was recorded, any other row always. Once a first version is
   undone, the earliest row left for its key takes its place. #}
{% macro valid_from(table, key) -%}
    if(
        row_id in (
            select row_id
            from {{ source("ledger", table) }}
            -- Few records are ever corrected, and sorting all of them would take seconds.
            where hash({{ key }}) in (select hash({{ key }}) from {{ source("ledger", table) }} where is_correction)
            qualify is_correction and row_id > min(row_id) over (partition by {{ key }})
        ),
        known_at,
        '-infinity'::timestamp
    )
{%- endmacro %}

{# A result dated today with no hour is known from its import, not from midnight. #}
{% macro stated_resolution() -%}
    if(resolved_at - known_at < interval 1 day, least(resolved_at, known_at), resolved_at)
{%- endmacro %}

{# A row that only dates a result, or corrects its date, holds nothing else. So the rows before it are
   known from then too: a table of `row_id` and `redated_at`. #}
{% macro redatings(table, key, result) -%}
    (
        select earlier.row_id, min(later.dated_at) as redated_at
        from {{ source("ledger", table) }} as earlier
        join (
            select *, greatest(known_at, {{ stated_resolution() }}) as dated_at
            from {{ source("ledger", table) }}
            where resolved_at is not null and (is_correction or {{ result }} is null)
        ) as later
            on earlier.row_id < later.row_id
            {% for name in key %}and earlier.{{ name }} is not distinct from later.{{ name }} {% endfor %}
        group by all
    )
{%- endmacro %}

{# Each row of a merged record holds only what it changed. arg_max passes over nulls. #}
{% macro latest(fields) -%}
    {% for field in fields -%}
    arg_max({{ field }}, row_id) as {{ field }}{{ "," if not loop.last }}
    {% endfor -%}
{%- endmacro %}

{% macro context_dimensions() %}
    {{ return(["domain", "sector", "metric_type", "time_horizon", "company_size", "growth_stage"]) }}
{% endmacro %}

{% macro context_columns(table) -%}
    {% for name in context_dimensions() %}{{ table }}.{{ name }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{# Two JSON objects as one, or whichever there is. #}
{% macro with_tags(context, tags) -%}
    case
        when {{ tags }} is null then {{ context }}
        when {{ context }} is null then {{ tags }}
        else json_merge_patch({{ context }}, {{ tags }})::varchar
    end
{%- endmacro %}

{% macro run_value(name) -%}
    (select {{ name }} from {{ source("ledger", "run_context") }})
{%- endmacro %}
