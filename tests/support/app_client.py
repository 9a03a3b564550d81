"""Using the app as a browser would, without one."""

import json
import re

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient

from kobo.web.app import build_app
from kobo.web.guard import Guard

MARKUP = '<img src=x onerror="alert(1)">'
TOKEN, API_TOKEN = "people-people-people", "agents-agents-agents"
OWN = {"Origin": "http://127.0.0.1"}


def client_of(office, **guard):
    return TestClient(build_app(office.workspace, Guard(**guard)), "http://127.0.0.1")


def post(client, address, **fields):
    return client.post(address, data=fields, headers=OWN)


def take(office, text, *flags):
    path = office.folder.root.parent / "log.csv"
    path.write_text("\n".join(line.strip() for line in text.strip().splitlines()))
    office.run("import", "calls", path, *flags)


def printed(office, *command):
    return json.loads(office.run(*command, "--format", "json").stdout)


def soup_of(response):
    return BeautifulSoup(response.text, "html.parser")


def words(element):
    """An element's text, with a space where a browser would start a line or a cell."""
    for each in element.select("br, th, td, li, p"):
        each.insert_before(" ")
    return " ".join(element.get_text().split())


def text_of(response, selector="main"):
    return " ".join(map(words, soup_of(response).select(selector)))


def rows_of(response, table="table"):
    rows = soup_of(response).select_one(table).select("tbody tr")
    return [[words(cell) for cell in row.select("th, td")] for row in rows]


def figures_of(response):
    return [json.loads(each["data-figure"]) for each in soup_of(response).select("[data-figure]")]


def form_fields(response, selector):
    """What a browser would send for this form as it stands, with no button pressed."""
    fields = {}
    for each in soup_of(response).select_one(selector).select("input, select, textarea"):
        if each.name == "select":
            fields[each["name"]] = (each.select_one("[selected]") or each.option)["value"]
        elif each.name == "textarea":
            fields[each["name"]] = each.get_text().removeprefix("\n")
        elif each.get("type") not in ("checkbox", "radio") or each.has_attr("checked"):
            fields[each["name"]] = each.get("value", "on" if each.has_attr("checked") else "")
    return fields


def crawl(client, each_kind=2):
    """Every page that links lead to, up to a few for each path and set of parameters."""
    pages, waiting, seen = {}, ["/"], {}
    while waiting:
        address = waiting.pop(0).partition("#")[0]
        kind = re.sub(r"=[^&]*", "", address)
        if address in pages or not address or seen.get(kind, 0) >= each_kind:
            continue
        seen[kind] = seen.get(kind, 0) + 1
        pages[address] = response = client.get(address)
        assert response.status_code == 200, (address, text_of(response))
        waiting += [each["href"] for each in soup_of(response).select("a[href]")]
    return pages
