"""The run launcher of team mode, which sends runs to Celery workers unless they are tagged to need none."""

from dagster._core.launcher import DefaultRunLauncher, LaunchRunContext
from dagster_celery.launcher import CeleryRunLauncher

from kobo_assets.runtime.broker import NO_WORKER_TAG


class TeamLauncher(CeleryRunLauncher):
    """On either queue an import could wait behind a refresh, since one worker may serve both."""

    def launch_run(self, context: LaunchRunContext) -> None:
        if NO_WORKER_TAG in context.dagster_run.tags:
            self._local_launcher().launch_run(context)
        else:
            super().launch_run(context)

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if run and NO_WORKER_TAG in run.tags:
            return bool(self._local_launcher().terminate(run_id))
        return super().terminate(run_id)

    def _local_launcher(self) -> DefaultRunLauncher:
        launcher = DefaultRunLauncher()
        launcher.register_instance(self._instance)
        return launcher
