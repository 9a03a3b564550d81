"""Uploading a file: seeing how it is read, changing that, and confirming it."""

import hashlib
import threading
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, UploadFile
from fastapi.responses import Response

from kobo.admin.audit_sentences import counts_in_words
from kobo.base.errors import KoboError, unknown_name
from kobo.importers.importing import ColumnReading, schema_of
from kobo.importers.options import ImportOptions
from kobo.records.call_summary import account_of
from kobo.web import reading_form
from kobo.web.guard import UPLOAD_PATH
from kobo.web.pages.adding import add_page
from kobo.web.reading_form import COLUMN, CONTROLS, KINDS, form_of, options_of
from kobo.web.site import FormField, Site, redirect
from kobo.web.uploads import Preview, Upload, UploadGone

# A file may have this many columns, each with a field of the form.
_MOST_FIELDS = 2_100


async def _form_fields(request: Request) -> dict[str, str]:
    form = await request.form(max_fields=_MOST_FIELDS)
    return {name: value for name, value in form.items() if isinstance(value, str)}


def router(site: Site) -> APIRouter:
    pages, importing = APIRouter(), threading.Lock()

    @pages.post(UPLOAD_PATH)
    def upload(request: Request, file: list[UploadFile], kind: FormField = "calls") -> Response:
        try:
            kept = Upload.of_files(
                site.session(request).folder, [(each.filename or "", each.file) for each in file]
            )
        except KoboError as error:
            return add_page(site, request, 400, error=str(error))
        return redirect("/reading", id=kept.id, kind=kind)

    @pages.get("/reading")
    def reading(request: Request, id: str, kind: str = "calls") -> Response:
        return _reading_page(site, request, Upload(site.session(request).folder, id), kind, {})

    @pages.post("/reading")
    def confirm(
        request: Request, id: str, form: Annotated[dict[str, str], Depends(_form_fields)]
    ) -> Response:
        kept, kind, action = (
            Upload(site.session(request).folder, id),
            form.get("kind", ""),
            form.get("action"),
        )
        if action == "cancel":
            kept.discard()
            return redirect("/add")
        if action != "import":
            return _reading_page(site, request, kept, kind, form)
        try:
            if form.get("shown") != _fingerprint(kind, options := options_of(form)):
                note = (
                    "You changed how the file is read. This is the new reading, and nothing is imported yet."
                )
                return _reading_page(site, request, kept, kind, form, notice=("warn", note))
            with importing:
                kept.import_all(kind, options)
                site.refresher.start()
        except UploadGone:
            # A second click finds the first one's refresh under way.
            if not site.refresher.progress.is_running:
                raise
        except KoboError as error:
            return _reading_page(site, request, kept, kind, form, error=kept.without_folder(str(error)))
        return redirect("/refresh")

    return pages


def _fingerprint(kind: str, options: ImportOptions) -> str:
    return hashlib.sha256(repr((kind, sorted(form_of(options).items()))).encode()).hexdigest()


def _reading_page(
    site: Site, request: Request, upload: Upload, kind: str, typed: Mapping[str, str], **more: Any
) -> Response:
    if kind not in KINDS:
        raise unknown_name("kind of file", kind, KINDS)
    try:
        asked = options_of(typed)
        preview = upload.preview(kind, asked)
        form, changes = (
            form_of(preview.options),
            reading_form.changes_in_words(form_of(asked), form_of(preview.options)),
        )
    except UploadGone:
        raise
    except KoboError as error:
        preview, form, changes = Preview(ImportOptions(), refusal=str(error)), dict(typed), []
    # A nested or a joined column is not among the file's own.
    named = [ColumnReading(name.removeprefix(COLUMN)) for name in form if name.startswith(COLUMN)]
    columns = {each.column: each for each in (*named, *preview.columns)}
    in_order = dict.fromkeys(each.column for each in (*preview.columns, *named))
    return site.page(
        request,
        "reading",
        upload=upload,
        kind=kind,
        kinds=KINDS,
        preview=preview,
        account_of=account_of,
        counts_in_words=counts_in_words,
        has_settings=len(form) > len(named),
        changes=changes,
        form=form,
        shown=_fingerprint(kind, preview.options),
        columns=[columns[name] for name in in_order],
        fields=sorted(
            schema_of(kind, preview.options.series or "sp500").columns, key=reading_form.field_label
        ),
        every_row=reading_form.fields_for_every_row(kind, form),
        controls={name: each for name, each in CONTROLS.items() if not each.kinds or kind in each.kinds},
        names=reading_form,
        **more,
    )
