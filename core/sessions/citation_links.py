"""Each citation in the model's text leads to its result."""

from dataclasses import dataclass

from core.contracts.config import Config
from core.sessions.hooks import AllSessionHooks, SessionHooks
from core.sessions.turn import Turn
from core.store.tables import Session
from core.text.claims import citations
from core.text.markdown import link, literal
from core.text.strings import strings


@dataclass(frozen=True, eq=False)
class CitationLinks(SessionHooks):
    config: Config
    session_hooks: AllSessionHooks

    def checked_text(self, session: Session, turn: Turn, text: str) -> str:
        def shown(number: int) -> str:
            if not 1 <= number <= session.results:
                return literal(strings.plain(session.language, "claims.no_result", ref=f"T{number}"))
            page = self.session_hooks.profile(session).page or self.config.session_url(session.id)
            return link(f"[T{number}]", f"{page}#T{number}")

        return citations.replaced(text, shown) if turn.cites_results else text
