"""Why an image cannot be pulled."""

import re

from adapters.environments.evidence.cluster.triage.objects import Json, dig, message_of
from adapters.environments.evidence.cluster.triage.problems import PROVEN, Problem
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot
from core.text.formats import sentences

WAITING_REASONS = (
    *("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"),
    *("RegistryUnavailable", "SignatureValidationFailed"),
)
# The first that matches, since a registry's refusal may also say "not found".
_CAUSES = {
    "image_dns": r"no such host|server misbehaving|name resolution|lookup \S+ on ",
    "image_rate_limit": r"toomanyrequests|too many requests|rate limit|QPS exceeded",
    "image_certificate": r"x509|certificate|HTTP response to HTTPS",
    "image_denied": r"unauthorized|forbidden|denied|failed to authorize|auth\w* (?:required|credentials)",
    "image_platform": r"no match for platform|no matching manifest",
    "image_missing": r"not ?found|manifest unknown",
    "image_unreachable": r"timeout|deadline exceeded|refused|unreachable|no route|reset by peer",
}
_OF_THE_REGISTRY = ("image_dns", "image_rate_limit", "image_certificate", "image_denied", "image_unreachable")


def pull_failure(snapshot: Snapshot, component: str, pod: Json, container: Json, waiting: Json) -> Problem:
    image = container.get("image", "")
    events = (message_of(event) for event in snapshot.events("Pod", pod, "Failed", "InspectFailed"))
    message = next((each for each in events if f'"{image}"' in each), message_of(waiting))
    plain = re.sub(r'"[^"]*"|\S*/\S*', "", message)  # a name or an address may hold any word
    key = next((key for key, pattern in _CAUSES.items() if re.search(pattern, plain, re.I)), "")
    parts = [snapshot.say("image", image=image, reason=waiting["reason"]), snapshot.say(key) if key else ""]
    if key == "image_denied":
        parts.append(_pull_secrets(snapshot, pod))
    # The runtime wraps the registry's answer in its own words, several times over.
    answer = ": ".join(re.split(r'(?<="): ', message)[-1].split(": ")[-3:])
    cause = f"{key} {image.partition('/')[0] if key in _OF_THE_REGISTRY else image}"
    return Problem(component, sentences(*parts), PROVEN, answer, cause=cause)


def _pull_secrets(snapshot: Snapshot, pod: Json) -> str:
    for event in snapshot.events("Pod", pod, "FailedToRetrieveImagePullSecret"):
        if named := re.search(r"\((.+?)\)", message_of(event)):
            return snapshot.say("pull_secret_missing", name=named[1])
    return "" if dig(pod, "spec.imagePullSecrets") else snapshot.say("no_pull_secret")
