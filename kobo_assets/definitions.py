"""What `dagster dev` and `kobo up` load: the graph of the workspace that the environment names."""

import os

from kobo.base.folder import find_folder
from kobo_assets.graph import build_definitions
from kobo_assets.runtime.environment import library_environment

_folder = find_folder()
os.environ.update(library_environment(_folder))
defs = build_definitions(_folder)
