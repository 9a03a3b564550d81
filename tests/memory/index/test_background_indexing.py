from kobo.ledger.store import open_ledger
from kobo.memory.index import background_indexing
from kobo.memory.index.updating import Indexed, index_text


def test_a_long_backlog_is_indexed_by_another_process_and_a_short_one_is_left(library, monkeypatch):
    monkeypatch.setattr(background_indexing, "LEAST_ROWS", 3)
    ledger = open_ledger(library.folder)
    for question in ("Adopt quinoa?", "Adopt millet?", "Adopt spelt?", "Adopt teff?"):
        library.workspace.record_decision(question, "yes")
    background_indexing.start_indexing(library.folder, ledger).join()
    assert index_text(library.folder, ledger) == Indexed(added=0)
    assert library.ids("millet")[0] == "decision:Adopt millet?"

    library.workspace.record_decision("Adopt rye?", "no")
    assert background_indexing.start_indexing(library.folder, ledger) is None
