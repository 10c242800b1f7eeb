"""The features of this gateway. To remove one, delete its line here and its folders here and in `core`.

The rest of `bot` finds a feature's modules by their names, and imports each only when it needs it:

- `wiring.py`: `build(parts, settings)` returns the `Feature`. If it has pages or routes,
  `add_routes(site, parts, feature, settings)` serves them.
- `settings.py`: `FeatureSettings` adds its tables to the settings.
- `api.py`: `ROUTES` go into the OpenAPI description.
- `doctor.py`: `examine(settings, platforms, is_running)` yields its findings for `sitrep doctor`.
- `drill.py`: `drill(settings, route)` does the same for `sitrep doctor --drill`.
- `init.py`: `steps(platforms)` adds questions to `sitrep init`, and `advice(settings)` what it prints last.
- `diagnose.py`: `extend(diagnoser, settings)` is a context manager that adds to `sitrep diagnose`.
- `login.py`: `extend(directory, tx, settings)` adds people to `sitrep login`.
- `templates/`, `static/` and `wording/` are added to those of the console.

Only `wiring.py` is required.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

# Their tools are offered, and their hooks called, in this order.
FEATURES = [
    "tasks",
    "files",
    "remote_agents",
    "incidents",
    "changes",
    "schedules",
    "status_pages",
    "history",
    "postmortems",
    "insight",
    "memory",
    "members",
    "knowledge",
    "push",
    "skills",
]


def modules(name: str) -> dict[str, ModuleType]:
    """That module of each feature that has one, by feature."""
    paths = {feature: f"{__name__}.{feature}.{name}" for feature in FEATURES}
    return {feature: import_module(path) for feature, path in paths.items() if find_spec(path)}


def folders(name: str) -> list[Path]:
    """That folder of each feature that has one."""
    return [folder for feature in FEATURES if (folder := Path(__file__).parent / feature / name).is_dir()]
