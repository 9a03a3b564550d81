{# 1 or 0. The margin is for floating point, in which 1.1 is more than a tenth above 1. #}
{% macro grade_of_number(estimate, outcome, tolerance) -%}
    (abs({{ estimate }} - {{ outcome }}) <= {{ tolerance }} + 1e-12 * abs({{ outcome }}))::double
{%- endmacro %}
