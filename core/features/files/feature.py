"""Attachments and artifacts, as the gateway installs them."""

from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.files import Extractor, ShowsAttachments
from core.contracts.model import Model
from core.contracts.tools import Environments
from core.delivery.platforms import Platforms
from core.diagnosis.chart import Plotter
from core.diagnosis.diagnose import Diagnoser
from core.features.files.artifacts import ArtifactTools
from core.features.files.attachments import Attachments, StoredAttachments
from core.features.files.chart import Charts
from core.features.files.fetching import Fetcher
from core.features.files.hooks import FileIntake, FileLifecycle, FileSessions, FileTurns
from core.features.files.library import INDEX_ARTIFACTS, Library
from core.features.files.staging import EXPIRE_UPLOAD, Uploads
from core.features.files.tools import AttachmentTools
from core.plugin import Feature
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.sessions.post_cards import CardPoster
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class FilesFeature(Feature):
    """Also holds the objects that its pages and routes use."""

    uploads: Uploads
    library: Library


def build(
    *,
    config: Config,
    store: Store,
    engine: Engine,
    background: Background,
    redactor: Redactor,
    platforms: Platforms,
    environments: Environments,
    model: Model | None,
    extractor: Extractor,
    poster: CardPoster,
    diagnoser: Diagnoser,
    plotter: Plotter,
) -> FilesFeature:
    fetcher = Fetcher(store, background, redactor, platforms, extractor)
    attachments = Attachments(config, store, redactor, platforms, model, fetcher)
    uploads = Uploads(store, engine, redactor, fetcher)
    charts = Charts(config, redactor, diagnoser, plotter)
    library = Library(store, redactor)
    for environment in environments.values():
        if isinstance(environment, ShowsAttachments):
            environment.show_attachments(StoredAttachments(store))
    return FilesFeature(
        toolsets=[AttachmentTools(store), ArtifactTools(store, redactor, charts)],
        jobs={EXPIRE_UPLOAD: uploads.expire, INDEX_ARTIFACTS: library.index_all},
        sessions=FileSessions(config, poster),
        turns=FileTurns(attachments),
        intake=FileIntake(attachments),
        lifecycle=FileLifecycle(engine, fetcher),
        uploads=uploads,
        library=library,
    )
