{# 1 where the second price seems to be in pence and the first in pounds, -1 for the reverse, and else 0. #}
{% macro unit_step(first, second) -%}
    case
        when not may_change_unit then 0
        when {{ second }} >= {{ first }} * {{ run_value("unit_jump") }} then 1
        when {{ first }} >= {{ second }} * {{ run_value("unit_jump") }} then -1
        else 0
    end
{%- endmacro %}
