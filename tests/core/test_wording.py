import re
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from core.contracts.config import Role
from core.contracts.findings import Change, Gap
from core.contracts.model import Failure
from core.contracts.people import Refusal
from core.contracts.status_pages import COMPONENT_STATES, STATES
from core.contracts.tasks import Group, Job, TaskState
from core.contracts.views import Rating, Reason
from core.features.history.signs import Likeness
from core.features.incidents import verdict
from core.features.incidents.times import Times
from core.features.members.tables import RequestState
from core.features.postmortems.tables import ItemState
from core.sessions.events import Cap, Outcome, Resolution
from core.text.strings import Catalog, Language, strings
from core.text.syntax import COMMAND_NAMES

ROOT = Path(__file__).parents[2]
FOLDERS = [folder for part in ("core", "adapters", "bot") for folder in (ROOT / part).rglob("wording")]
COMPOSED = {
    "watch.{}": get_args(verdict.Outcome),
    "watch.card_{}": get_args(verdict.Outcome),
    "silences.{}": ("made", "failed", "unknown", "not_ended"),
    "timeline.silence{}": ("d", "_ended", "_removed", "_expired"),
    "summary.button_{}": ["ack", "silence", "resolve"],
    "turn.failed_{}": [*get_args(Failure), "internal", "agent"],
    "turn.capped_{}": get_args(Cap),
    "turn.folded_{}": [*get_args(Outcome), "waiting", "approval"],
    "asks.resolved_{}": get_args(Resolution),
    "asks.{}": ["reason", "undo"],
    "asks.type_{}": ["choice", "many", "text", "form"],
    "binding.choose_{}": ["env", "scope"],
    "binding.no_such_{}": ["environment", "team"],
    "turn.{}": ["stopped"],
    "intake.{}": get_args(Refusal),
    "intake.{}_rate": ["person", "chat"],
    "commands.role_{}": [*get_args(Role), "outsider", "none"],
    "status.state_{}": [each for states in (*STATES.values(), *COMPONENT_STATES.values()) for each in states],
    "status.markdown_{}": ["heading", "code_block", "quote", "image", "strike", "code"],
    "status.closing_{}": STATES,
    "status.{}": ["published", "unknown"],
    "incidents.state_{}": ["open", "manual", "cleared", "resolved", "merged"],
    "incidents.ended_{}": ["open", "cleared", "resolved"],
    "incidents.alert_{}": ["resolved", "unsure"],
    "incidents.link_{}": ["runbook", "dashboard", "source"],
    "timeline.{}": [
        *("opened", "opened_by", "fired", "returned", "worsened", "cleared", "resolved", "moved"),
        *("room_made", "room_failed", "not_invited", "cleared_after", "resolved_after"),
        *(
            "resolved_with_note",
            "noted",
            "checked",
            "alerts_changed",
            "verdict",
            "cause_confirmed",
            "acknowledged",
            "acknowledged_with_note",
        ),
    ],
    "timeline.said{}": ["", "_by_guest"],
    "timeline.alert_{}": ["fired", "returned", "resolved", "unsure"],
    "timeline.status_{}": ["published", "unknown"],
    "diagnosis.{}": [
        *(kind for each in (Change, Gap) for kind in get_args(each.model_fields["kind"].annotation)),
    ],
    "change.{}": ["before", "at_onset", "after"],
    "feedback.{}": [*get_args(Rating), *get_args(Reason)],
    "tasks.kind_{}": get_args(Job.model_fields["kind"].annotation),
    "tasks.state_{}": get_args(TaskState),
    "tasks.group_{}": get_args(Group),
    "memory.scope_{}": ["everyone", "team", "person"],
    "members.{}": ["grant", "decline"],
    "members.request_{}": get_args(RequestState),
    "history.{}": ["fixed_by", "fixed_unconfirmed", "tried"],
    "history.input_{}": ["culprit", "cause", "fix"],
    "history.like_{}": get_args(Likeness),
    "times.{}": Times._fields,
    "times.{}_means": Times._fields,
    "postmortem.no_{}": Times._fields,
    "postmortem.head_{}": ["summary", "impact", "times", "timeline", "cause", "fix", "actions"],
    "actions.state_{}": get_args(ItemState),
    "insight.suspect_{}": ["right", "wrong", "none"],
    "help.{}": COMMAND_NAMES,
    "upkeep.{}": ["restored", "void_always"],
    "units.{}": ["days", "hours", "minutes", "seconds"],
}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_every_string_is_in_each_language_with_the_same_placeholders(folder):
    for key, translations in Catalog(folder).entries.items():
        assert set(translations) == set(get_args(Language)), key
        assert all(translations.values()), key
        en, zh = ({part[1] for part in Formatter().parse(text)} - {None} for text in translations.values())
        assert en == zh, key


def test_the_keys_in_the_code_are_those_in_the_catalog():
    subjects = "|".join({key.partition(".")[0] for key in strings.entries})
    files = [
        file for part in ("core", "bot") for file in (ROOT / part).rglob("*.py") if file.parent.name != "web"
    ]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    used = set(re.findall(rf"""["']((?:{subjects})\.(?!html\b)\w+)["']""", source))
    used |= {shape.format(each) for shape, values in COMPOSED.items() for each in values}
    # The metrics' writer adds the subject itself.
    used |= {key for key in strings.entries if key.startswith("metrics.") and f'"{key[8:]}"' in source}
    assert used - {"compaction.context_tokens"} == set(strings.entries)  # that one is a setting
