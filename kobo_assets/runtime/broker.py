"""The Celery broker that carries runs and tuning trials to workers, and its two queues."""

import os
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.base.postgres import prefix_of
from kobo.settings.deployment import BROKER_PASSWORD
from kobo.settings.workspace import team_settings

if TYPE_CHECKING:
    from celery import Celery

QUEUE_TAG = "dagster-celery/queue"
# For runs that open the warehouse, and for any run that names no queue.
WAREHOUSE_QUEUE = "warehouse"
AGENTS_QUEUE = "agents"
# A run with this tag goes to no queue: `kobo up` executes it itself. Dagster's UI hides the tag.
NO_WORKER_TAG = ".dagster/kobo_no_worker"
# Holds the broker's URL with its password, so that Dagster's settings file need not.
BROKER_VARIABLE = "KOBO_BROKER_URL"


class QueueStatus(NamedTuple):
    name: str
    waiting_runs: int
    has_worker: bool


def broker_environment(folder: Folder) -> dict[str, str]:
    """The variable that holds the broker's URL with its password. It is empty if there is no broker."""
    if not (url := team_settings(folder).broker_url):
        return {}
    if password := os.environ.get(BROKER_PASSWORD):
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        url = parts._replace(netloc=f"{parts.username or ''}:{quote(password, safe='')}@{host}").geturl()
    return {BROKER_VARIABLE: url}


def celery_settings(folder: Folder) -> dict[str, Any]:
    # The prefix keeps each workspace's queues apart in one Redis.
    key_prefix = {"global_keyprefix": f"{prefix_of(folder)}:"}
    return {
        "broker_transport_options": key_prefix | {"max_retries": 3},
        "result_backend_transport_options": key_prefix,
        # A message that a worker had fetched ahead would be stuck for an hour if that worker were killed.
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 1,
        # A run leaves state behind in Dagster and dbt, so each gets a fresh fork.
        "worker_max_tasks_per_child": 1,
        "broker_connection_retry_on_startup": True,
    }


def celery_app(folder: Folder) -> "Celery":
    from dagster_celery.make_app import make_app

    url = broker_environment(folder)[BROKER_VARIABLE]
    return make_app({"broker": url, "backend": url, "config_source": celery_settings(folder)})


def count_waiting(folder: Folder, queue: str) -> int:
    """Count the queue's messages that no worker has taken. An unreachable broker raises KoboError."""
    from kombu.exceptions import OperationalError
    from redis import RedisError

    try:
        with celery_app(folder) as app, app.connection_for_read() as connection:
            return connection.default_channel.queue_declare(queue).message_count
    except (OperationalError, RedisError) as error:
        raise KoboError(
            f"Cannot use the broker {team_settings(folder).broker_url}: {str(error).rstrip('.')}. "
            f"Its password goes in {BROKER_PASSWORD}."
        ) from None


def queue_statuses(folder: Folder) -> list[QueueStatus]:
    waiting = {queue: count_waiting(folder, queue) for queue in (WAREHOUSE_QUEUE, AGENTS_QUEUE)}
    with celery_app(folder) as app:
        workers = app.control.inspect().active_queues() or {}
    served = {queue["name"] for queues in workers.values() for queue in queues}
    return [QueueStatus(queue, count, queue in served) for queue, count in waiting.items()]
