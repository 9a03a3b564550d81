"""Warning when settings have gone from kobo.toml, which would otherwise change the results silently."""

import json

from kobo.base.folder import Folder
from kobo.settings import Settings
from kobo.settings.workspace import written_settings
from kobo.warehouse.snapshot import sound_snapshot


def lost_settings_notice(folder: Folder, in_force: Settings) -> str | None:
    """Return a warning that names the settings which fell back to their defaults, or None.

    These are the settings that had another value in the last snapshot, and that nothing sets any more.
    """
    if (snapshot := sound_snapshot(folder)) is None:
        return None
    current, defaults, pinned = (
        in_force.flattened(),
        Settings().flattened(),
        written_settings(folder).pinned(),
    )
    lost = [
        f"{name} (was {json.dumps(value, ensure_ascii=False)})"
        for name, value in snapshot.settings.flattened().items()
        if name not in pinned and value != current[name] == defaults[name]
    ]
    if not lost:
        return None
    if snapshot.is_of_an_earlier_release:
        # A snapshot does not say which values were set by hand, and an upgrade can change the defaults.
        return (
            f"These settings now have this release's defaults: {', '.join(lost)}. To keep an earlier value, "
            f"set it in {folder.settings_file}."
        )
    return (
        f"Back at their defaults since the last results: {', '.join(lost)}. If that was not meant, set them "
        f"in {folder.settings_file}, or copy that file out of a backup."
    )
