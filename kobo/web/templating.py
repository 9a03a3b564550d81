"""The templates, and the files that pages and the report's file load."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader

from kobo.web.formats import FILTERS, forecast_in_words, is_known
from kobo.web.reading_form import field_label
from kobo.web.wording import in_the_app, name_of, reason_of

_HERE = Path(__file__).parent


def static_files() -> dict[str, Path]:
    """Every file that a page may load, by name."""
    plotly = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
    return {path.name: path for path in (*(_HERE / "static").iterdir(), plotly)}


@cache
def _plotly_style_ids() -> list[str]:
    return re.findall(
        r'getElementById\("([0-9a-f]{64})"\)', static_files()["plotly.min.js"].read_text("utf-8")
    )


def link(path: str, **query: object) -> str:
    """An address in the app. An empty value is left out, and a list gives its name several times."""
    given = {name: value for name, value in query.items() if is_known(value) and value not in ("", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        trim_blocks=True,
        auto_reload=False,
    )
    wording = {"in_the_app": in_the_app, "name": name_of, "reason": reason_of, "field": field_label}
    environment.filters |= FILTERS | wording
    environment.tests["known"] = is_known
    environment.globals |= {
        "link": link,
        "plotly_style_ids": _plotly_style_ids,
        "forecast_in_words": forecast_in_words,
    }
    return environment
