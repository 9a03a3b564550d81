"""A council's page, on which its answer is approved, overridden or settled."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.admin.audit_sentences import reason_in_words
from kobo.base.errors import KoboError
from kobo.oversight import reviews
from kobo.oversight.item_details import council_details
from kobo.web.site import FormField, Site, redirect, reviewer_name


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/council")
    def council(request: Request, id: str) -> Response:
        return _council_page(site, request, id, form={})

    @pages.post("/council")
    def settle_council(
        request: Request,
        id: str,
        answer: FormField = "",
        reason: FormField = "",
        note: FormField = "",
        action: FormField = "",
        approval_note: FormField = "",
    ) -> Response:
        """`answer`, `reason` and `note` are an override's. The button that approves sends `action`."""
        session, is_approval = site.session(request), action == "approve"
        try:
            if is_approval and (answer or reason or note).strip():
                raise KoboError(
                    "You began an override, and then pressed Approve. Nothing is recorded yet. "
                    "Press Override, or clear its fields."
                )
            if not is_approval and not answer.strip():
                raise KoboError("Choose the answer that the team should go with.")
            verdict = reviews.review_council(
                session.ledger,
                id,
                reviewer_name(request),
                answer,
                reason,
                note or approval_note,
                must_override=bool(reason) or action == "override",
            )
        except KoboError as error:
            typed = {"answer": answer, "reason": reason, "note": note, "approval_note": approval_note}
            return _council_page(site, request, id, 409, error=str(error), form=typed)
        return redirect("/queue", done=verdict)

    return pages


def _council_page(site: Site, request: Request, question: str, status: int = 200, **more: Any) -> Response:
    details = council_details(site.session(request), question)
    return site.page(
        request,
        "council",
        status,
        minutes=details.minutes,
        why=reason_in_words(details.minutes.review_note),
        outcome=details.outcome,
        today=details.credibility,
        leaders=details.leaders,
        reasons=reviews.OVERRIDE_REASONS,
        **more,
    )
