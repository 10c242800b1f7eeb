"""Changes, as the gateway installs them."""

from core.contracts.config import Config
from core.diagnosis.diagnose import Diagnoser
from core.features.changes.history import History
from core.features.changes.hooks import ChangeRetention, CommandRecorder
from core.features.changes.tools import ChangeTools
from core.plugin import Feature
from core.runtime.background import Background
from core.store.database import Store


def build(*, config: Config, store: Store, background: Background, diagnoser: Diagnoser) -> Feature:
    History(store, config.language, background).add_to(diagnoser)
    return Feature(
        toolsets=[ChangeTools(config, diagnoser)],
        sessions=CommandRecorder(),
        lifecycle=ChangeRetention(store),
    )
