{# What a call may measure. Each is carried to `calls`, and averaged over samples in `graded_calls`. #}
{% macro call_amounts() %}
    {{ return(["cost_usd", "latency_seconds"]) }}
{% endmacro %}
