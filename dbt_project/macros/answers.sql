{% macro as_signal(text) -%}
    replace(replace(lower({{ text }}), ' ', '_'), '-', '_')
{%- endmacro %}

{# One spelling for answers that mean the same. On a market question "neutral" takes no side. #}
{% macro as_choice(text, is_market) -%}
    case
        when {{ is_market }} and {{ as_signal(text) }} in (
            'up', 'buy', 'long', 'bull', 'bullish', 'strong_bull', 'strong_buy', 'overweight', 'higher', 'rise'
        ) then 'up'
        when {{ is_market }} and {{ as_signal(text) }} in (
            'down', 'sell', 'short', 'bear', 'bearish', 'strong_bear', 'strong_sell', 'underweight', 'lower',
            'fall'
        ) then 'down'
        when {{ is_market }} and lower({{ text }}) in ('hold', 'neutral', 'flat') then 'neutral'
        when lower({{ text }}) in ('yes', 'true', '1', '1.0') then 'yes'
        when lower({{ text }}) in ('no', 'false', '0', '0.0') then 'no'
        else lower({{ text }})
    end
{%- endmacro %}

{# 1 for up and -1 for down. A yes to a market question says that it will rise. #}
{% macro side(choice) -%}
    case when {{ choice }} in ('up', 'yes') then 1 when {{ choice }} in ('down', 'no') then -1 end
{%- endmacro %}
