"""A Kubernetes Secret's values are hidden whatever their names, and a ConfigMap's beside it are kept."""

import json

import pytest
import yaml

from core.text.redaction import Redactor

REDACTOR = Redactor(())
AS_KUBECTL_PRINTS = "apiVersion: v1\ndata:\n  DATABASE_URL: {}\nkind: {}\nmetadata:\n  name: db\n"
AS_PEOPLE_WRITE = "apiVersion: v1\nkind: {1}\nmetadata:\n  name: db\ndata:\n  DATABASE_URL: {0}\n"


@pytest.mark.parametrize("form", [AS_KUBECTL_PRINTS, AS_PEOPLE_WRITE])
@pytest.mark.parametrize("between", ["---\n", "", "Output:\n"])
def test_only_the_secrets_data_is_hidden(form, between):
    kept = form.format("db.internal", "ConfigMap")
    text = between.join([kept, form.format("bWFkZXVw", "Secret"), kept])
    assert REDACTOR.redact(text) == text.replace("bWFkZXVw", "[redacted]")
    assert "bW" not in REDACTOR.redact_partial(text[: text.index("bWFkZXVw") + 9])


def listed(value):
    def item(kind, value):
        plain = {"apiVersion": "v1", "data": {"url": value}, "kind": kind}
        applied = json.dumps(plain, separators=(",", ":")) + "\n"
        return plain | {"metadata": {"annotations": {"last-applied-configuration": applied}}}

    return {"apiVersion": "v1", "items": [item("Secret", value), item("ConfigMap", "db")], "kind": "List"}


@pytest.mark.parametrize("dump", [yaml.dump, json.dumps, lambda value: json.dumps(value, indent=4)])
def test_a_list_hides_a_secrets_data_and_its_last_applied_copy(dump):
    text = dump(listed("bWFkZXVw"))
    assert REDACTOR.redact(text) == text.replace("bWFkZXVw", "[redacted]")
    assert not any("bW" in REDACTOR.redact_partial(text[:size]) for size in range(0, len(text), 5))


def test_a_parsed_secret_is_hidden():
    assert REDACTOR.redact_value(listed("bWFkZXVw")) == listed("[redacted]")
