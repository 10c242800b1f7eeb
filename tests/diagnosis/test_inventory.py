"""What /learn discovers."""

import json
import time

from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.diagnosis.diagnose import Diagnoser
from core.diagnosis.inventory import take_inventory
from core.diagnosis.settings import Diagnosis
from core.features.knowledge import draft
from core.text.redaction import Redactor
from tests.prometheus import open_metrics, prometheus


async def test_the_inventory_of_a_real_prometheus(tmp_path):
    times = list(enumerate(range(int(time.time()) - 1800, int(time.time()), 30)))
    names = [f'http_requests_total{{service="{each}",code="200"}}' for each in ("web", "db")]
    names += ['traces_service_graph_request_total{client="web",server="db"}', 'up{namespace="shop"}']
    history = {name: [(at, 30 * n) for n, at in times] for name in names}
    rules = [{"alert": "Slow", "expr": "vector(0) > 1"}, {"record": "one", "expr": "vector(1)"}]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    with prometheus(tmp_path, open_metrics(history), json.dumps({"rule_files": ["rules.yml"]})) as url:
        environment = LocalEnvironment("prod", EnvironmentSettings(prometheus=url, read_only=True), ())
        found = await take_inventory(Diagnoser(Diagnosis(), Redactor(())), environment, "s")
    assert draft.discovered(found, [], "prod", "en").split("\n\n") == [
        "## Services\ndb, web",
        "## Calls\n- web → db",
        "## Namespaces\nshop",
        "## Alert rules\nSlow",
    ]
