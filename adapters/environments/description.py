"""What the model is told of an environment's settings: a bounded line for each topic, with no secret."""

from collections.abc import Iterable

from adapters.environments.settings import SERVERS, EnvironmentSettings
from core.text.formats import listed_within, one_line
from core.text.redaction import Redactor

LIST_BYTES, COMMANDS_BYTES = 400, 1000
TOPICS = ("workdir", "folders", "logs", "commands", "probes", "sources")
NO_COMMANDS = "It is read-only: you can run no command."


class Describer:
    def __init__(self, settings: EnvironmentSettings, redactor: Redactor) -> None:
        self._settings = settings
        self._redact = redactor.redact

    def hosted(self) -> dict[str, str]:
        """For an environment whose tools run in this process."""
        settings = self._settings
        workdir = self._redact(str(settings.workdir or "")) or "one of your own, empty at first"
        logs = (f"{name} in {path}" for name, paths in settings.log_files.items() for path in paths)
        lines = {
            "workdir": f"Working folder: {one_line(workdir, 200)}.",
            "folders": self._line("Other folders that you may read", map(str, settings.read_paths)),
            "logs": self._line("Log files", logs),
            "commands": self._commands(),
            "probes": self._line("Hosts that you may probe without approval", settings.probe_hosts),
            "sources": self.sources(),
        }
        return {topic: line for topic, line in lines.items() if line}

    def sources(self, lead: str = "Sources") -> str:
        settings = self._settings
        names = [f"{key.title()} at {server.url}" for key in SERVERS if (server := getattr(settings, key))]
        names += [f"Kubernetes context {settings.kube_context}"] * bool(settings.kube_context)
        names += [f"git repository of {name} in {path}" for name, path in settings.repositories.items()]
        return self._line(lead, names)

    def allowed(self, lead: str) -> str:
        return self._line(lead, (f"`{each}`" for each in self._settings.allow), COMMANDS_BYTES)

    def _commands(self) -> str:
        if self._settings.read_only:
            return NO_COMMANDS
        if self._settings.kind == "sandbox" and not self._settings.network:
            return "It has no network, and every bash command runs without approval."
        lead = "bash needs approval, except for exactly these (* is one argument; no options, pipes or &&)"
        return self.allowed(lead) or "Every bash command needs approval."

    def _line(self, lead: str, items: Iterable[str], most_bytes: int = LIST_BYTES) -> str:
        names = listed_within(list(items), most_bytes, self._redact)
        return f"{lead}: {names}." if names else ""
