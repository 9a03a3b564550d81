"""The text in a file of any kind that a workspace holds, for finding a name in it."""

import html
import io
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from backports.zstd import zipfile

from kobo.importers.documents.formats import read_document
from kobo.importers.files.limits import check_unpacked_size
from kobo.importers.files.sheets import read_bytes
from kobo.importers.files.text_encoding import encoding_of

# The tags between the runs of text in a workbook's cell, and HTML's for emphasis.
_INSIDE_A_PHRASE = re.compile(r"</t></r><r>.*?<t(?: [^>]*)?>|</?(?:a|b|i|em|strong|span)(?: [^>]*)?>")
_ROWS_AT_ONCE = 10_000


class Unreadable(Exception):
    """The file may hold text that cannot be seen, as a picture does."""


def texts_of(path: Path) -> Iterator[str]:
    """Yield the file's texts. If some of it cannot be read, raise `Unreadable` after yielding the rest."""
    try:
        data = read_bytes(path)
        if data.startswith(b"SQLite format 3") or path.name.endswith(("-wal", "-shm", "-journal")):
            yield from _database(path, data)
        elif data.startswith(b"%PDF-"):
            yield from map(str, read_document(path).values())
        else:
            yield from _contents(path, data)
    # Each library has its own errors for a damaged file, and all mean the same here.
    except Exception as error:
        raise Unreadable from error


def _contents(path: Path, data: bytes) -> Iterator[str]:
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
            # Pictures go last, so that they hide no text.
            for member in sorted(archive.infolist(), key=lambda each: "/media/" in each.filename):
                yield member.filename
                yield from _contents(path, archive.read(member))
    elif data.startswith(b"PAR1"):
        for batch in pq.ParquetFile(io.BytesIO(data)).iter_batches(_ROWS_AT_ONCE):
            yield "\n".join(batch.schema.names)
            for column in batch.columns:
                if not pa.types.is_primitive(column.type):
                    yield "\n".join(dict.fromkeys(map(str, column.to_pylist())))
    else:
        # What a binary file holds in plain UTF-8 is still worth a look.
        yield data.decode(errors="replace")
        text = data.decode(encoding_of(path, data)[0])
        if "\0" in text:
            raise Unreadable
        yield html.unescape(_INSIDE_A_PHRASE.sub("", text))


def _database(path: Path, data: bytes) -> Iterator[str]:
    """Yield a SQLite file's raw bytes, which still hold deleted rows, and then its text values.

    The values are read separately because they run together in the bytes, which hides whole words.
    """
    yield data.decode(errors="replace")
    if data.startswith(b"SQLite"):
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            for (table,) in database.execute(
                "select name from sqlite_master where type = 'table'"
            ).fetchall():
                cursor = database.execute('select * from "{}"'.format(table.replace('"', '""')))
                while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                    yield "\n".join(value for row in rows for value in row if isinstance(value, str))
