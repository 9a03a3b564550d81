"""Search over what the team knows: documents, notes, and the ledger's decisions, outcomes and reviews.

Each version of these is an item, which is split into chunks and linked to other items. A search ranks the
chunks by keywords, embeddings and links, and returns passages that can be cited.

Reading documents from files belongs in `kobo.importers`, and answering from the passages in `kobo.agents`.
"""
