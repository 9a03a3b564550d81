"""The generated parts of the reference say what the code says."""

import re
import tomllib

from reference_pages import DOCS, current_pages, meanings_in, settings_sections

from kobo.settings import Settings


def test_no_generated_page_is_stale():
    stale = [path.name for path, text in current_pages().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "Run `make reference`."


def test_every_setting_has_a_comment_that_gives_its_meaning():
    unexplained = [
        f"{name}.{key}"
        for name, section in settings_sections().items()
        for key in section.model_fields
        if not meanings_in(section).get(key)
    ]
    assert unexplained == []


def test_the_defaults_on_the_page_can_be_copied_into_kobo_toml():
    page, written = (DOCS / "reference" / "settings.md").read_text(encoding="utf-8"), {}
    for name, rows in re.findall(r"^## `\[(\w+)\]`\n(.*?)(?=^## )", page, re.MULTILINE | re.DOTALL):
        pairs = re.findall(r"^\| `(\w+)` \| `(.*?)` \|", rows, re.MULTILINE)
        written[name] = tomllib.loads("\n".join(map(" = ".join, pairs)))
    copied = Settings.model_validate(written)
    assert copied.flattened() == Settings().flattened()
    assert copied.pinned() == {name for name, value in Settings().flattened().items() if value is not None}
