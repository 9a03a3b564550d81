"""Every command and snippet of each guide, run in order, gives the output that the guide shows."""

import pytest
from manual_pages import CHECKOUT, blocks_of

GUIDES = sorted((CHECKOUT / "docs" / "guides").glob("*.md"))


@pytest.mark.manual
@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_the_guide_works_as_written(guide, reader):
    blocks = blocks_of(guide)
    assert blocks
    reader.follow(blocks)
