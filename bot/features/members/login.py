"""Lets `sitrep login` find stored members."""

from bot.settings import Settings
from core.contracts.people import Directory
from core.features.members.cache import stored_people
from core.store.database import Transaction


def extend(directory: Directory, tx: Transaction, settings: Settings) -> None:
    directory.replace_stored(stored_people(tx, settings.teams))
