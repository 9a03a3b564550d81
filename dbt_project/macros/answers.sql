{# One text for answers that mean the same, from their row of answer_spellings. #}
{% macro as_choice(spelled, is_direction, is_literal="false") -%}
    case
        when {{ is_literal }} then lower({{ spelled }}.text)
        when {{ is_direction }} then coalesce({{ spelled }}.signal, {{ spelled }}.choice)
        else {{ spelled }}.choice
    end
{%- endmacro %}

{% macro join_spelling(text, name) -%}
    left join {{ source("ledger", "answer_spellings") }} as {{ name }} on {{ name }}.text = {{ text }}
{%- endmacro %}

{# 1 for up and -1 for down. A yes to a market question says that it will rise. #}
{% macro side(choice) -%}
    case when {{ choice }} in ('up', 'yes') then 1 when {{ choice }} in ('down', 'no') then -1 end
{%- endmacro %}
