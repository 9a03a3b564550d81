"""The reader that checks the manual does fail on a page that is wrong."""

import pytest
from manual_pages import blocks_of

RIGHT = [
    '```csv title="a.csv"\nx\n```\n```console\n$ cat a.csv\nx\n$ true\n```',
    "```console\n$ seq 5\n1\n...\n5\n```",
    "<!-- varies: \\d{4} -->\n\n```console\n$ date +%Y\n1999\n```",
    "```console\n$ echo One.; seq 3\nOne.\n...\n3\n```",
    "<!-- exits: 3 -->\n```sh\ntrue\nexit 3\n```",
    "<!-- serves -->\n```console\n$ echo up; sleep 900\nup\n```",
    "```python\na = 2\n```\n```python\nprint(a)\n```\n```text\n2\n```",
    '```sh\nexport A="$PWD/a"\ntest "$A" = "$PWD/a"\n```\n```python\nimport os\nos.environ["A"]\n```',
    "<!-- ids: id-\\d+ -->\n```console\n$ echo id-$$ | tee a\nid-0\n$ grep -x id-0 a\nid-0\n```",
    "<!-- keeps serving -->\n```console\n$ echo $$ >a; echo a; sleep 900\na\n```\n```sh\nkill -0 $(<a)\n```",
]
WRONG = [
    "```console\n$ echo 1\n2\n```",
    "```console\n$ echo unshown\n```",
    "```sh\nfalse\ntrue\n```",
    "<!-- exits: 1 -->\n```sh\ntrue\n```",
    "<!-- serves -->\n```console\n$ echo down\nup\n```",
    "<!-- keeps serving -->\n```console\n$ echo down\nup\n```",
    "<!-- ids: id-\\d+ -->\n```console\n$ echo id-1\nid-0\n$ echo id-2\nid-0\n```",
    "```python\nprint(1)\n```\n```text\n2\n```",
    "```text\nOutput of nothing\n```",
    "```toml\nsaved = false\n```",
    "<!-- tested by: Makefile::no-such-target -->\n```sh\ntrue\n```",
]


def follow(reader, text):
    (page := reader.folder / "page.md").write_text(text + "\n")
    reader.follow(blocks := blocks_of(page))
    return len(blocks)


@pytest.mark.parametrize("text", RIGHT)
def test_a_page_that_is_right_passes(reader, text):
    assert follow(reader, text) == text.count("```") / 2


@pytest.mark.parametrize("text", WRONG)
def test_a_page_that_is_wrong_fails(reader, text):
    with pytest.raises(AssertionError):
        follow(reader, text)
