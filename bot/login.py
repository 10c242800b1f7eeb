"""`sitrep login`: a sign-in link for whoever can read the settings and the store."""

from contextlib import closing
from functools import partial

from bot import data, features
from bot.settings import BadSettings, Settings
from core.contracts.people import Directory
from core.sessions.signin import SignIns
from core.store.database import Transaction
from core.text.formats import fold


def add_stored_members(directory: Directory, settings: Settings, tx: Transaction) -> None:
    for module in features.modules("login").values():
        module.extend(directory, tx, settings)


async def link_for(settings: Settings, name: str) -> str:
    directory = Directory(settings.listed_members, settings.platforms)

    def link(signins: SignIns, tx: Transaction) -> str:
        add_stored_members(directory, settings, tx)
        people = directory.listed()
        person = next((each for each in people if fold(name) in (fold(each.name), fold(each.key))), None)
        if person is None:
            raise BadSettings(
                f"members: there is no {name!r}; choose from {', '.join(each.name for each in people)}"
            )
        return signins.link(tx, person)

    with closing(data.existing_store(settings)) as store:
        signins = SignIns(data.secret_key(settings), settings.config.public_url, directory)
        return await store.run(partial(link, signins))
