import pytest
import storage
from damage import DAMAGES, damage

from kobo.memory.index.opening import compact_index
from kobo.memory.index.updating import index_text

_PAGE_BYTES = 4096


@pytest.mark.parametrize("how", [*DAMAGES, "scrambled"])
@pytest.mark.parametrize("first", ["index", "compact"])
def test_a_damaged_index_is_built_again(office, how, first):
    if storage.servers:
        pytest.skip("The index is not in a file.")
    office.know(memo="We ship on Tuesdays.")
    index_text(office.folder, office.ledger)
    (path,) = office.folder.index.glob("*.sqlite")
    if how == "scrambled":
        content = path.read_bytes()
        path.write_bytes(content[: 3 * _PAGE_BYTES].ljust(len(content), b"x"))
    else:
        damage(path, how)
    office.know(later="We rest on Sundays.")
    if first == "compact":
        compact_index(office.folder)
    assert index_text(office.folder, office.ledger).added == 2
    assert office.workspace.search("ship")[0].doc_id == "memo"
