{# A model with this hook selects the changed questions alone, and keeps its rows about the others. #}
{% macro forget_changed_questions() -%}
    {% if is_incremental() %}
    delete from {{ this }}
    where {{ run_value("graded_through_row") }} = 0 or question in (from {{ ref("int_changed_questions") }})
    {% endif %}
{%- endmacro %}

{% macro of_changed_questions(model) -%}
    (select * from {{ ref(model) }} semi join {{ ref("int_changed_questions") }} using (question))
{%- endmacro %}
