"""Updating MLflow after a command has changed which settings are in force."""

from typing import TYPE_CHECKING

from kobo.base.errors import KoboError
from kobo.cli.options import with_tracking
from kobo.cli.output import say

if TYPE_CHECKING:
    from kobo.session import Session


def update_mlflow(session: "Session") -> None:
    """Mirror the ledger in MLflow. The command has done its work by now, so a failure is only reported."""
    with_tracking(session)
    from mlflow.exceptions import MlflowException

    from kobo.tracking.ledger_mirror import mirror_ledger

    try:
        mirror_ledger(session.folder, session.ledger)
    except (KoboError, MlflowException, OSError) as error:
        say(f"MLflow will not show this until the next refresh, since it could not be updated: {error}")
