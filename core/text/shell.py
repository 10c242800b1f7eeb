"""What a shell command seems to do. This only labels a record: no approval rests on it."""

import re
import shlex
from collections.abc import Collection, Iterator
from itertools import dropwhile, groupby
from pathlib import PurePath


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WRAPPER = re.compile(r"sudo|doas|env|nohup|time|timeout|nice|-.*|\w+=.*|[\d.]+[smh]?")
_READERS = _set(
    "cat cd cut date df diff dig dmesg du echo egrep file free getent grep head host id iostat journalctl jq "
    "less ls lsblk lsof netstat nslookup pgrep ping printf ps pwd rg sleep sort ss stat tail test top tr "
    "true uname uniq uptime vmstat wc which whoami zcat zgrep"
)
# These only read, unless they are given such a word.
_WRITE_WITH = {
    "curl": r"-[a-zA-Z]*[XdFToO].*|--(request|data|json|form|upload|output).*",
    "sed": r"-[a-zA-Z]*i.*|--in-place.*",
    "find": r"-(delete|exec|ok|fprint).*",
    "awk": r"inplace|.*(system|>).*",
}
_MANAGERS = _set(
    "systemctl service supervisorctl pm2 docker podman docker-compose kubectl oc helm argocd git"
)
_READING_VERBS = _set(
    "status is-active is-failed is-enabled list list-units show cat get describe logs log top ps stats "
    "inspect history diff events version"
)
_CHANGING_VERBS = _set(
    "restart try-restart reload reload-or-restart start stop kill up down rm undo scale delete patch set "
    "upgrade install uninstall rollback sync cordon uncordon drain"
)
_WITH_VALUE = _set(
    "-n --namespace --context --kube-context --kubeconfig -l --selector -f --filename --file --values -c -p "
    "--replicas --timeout -t --time -s --signal --set --version --type --to-revision --grace-period"
)
_KIND = re.compile(
    r"(deploy|deployment|sts|statefulset|ds|daemonset|po|pod|node|svc|service|hpa|cm|configmap|job|cronjob)s?"
    r"|image|env|resources"
)
_REPLICA = r"(?:[-_]\d+|(?:-[a-z0-9]{6,10})?-[bcdfghjklmnpqrstvwxz2456789]{5})"


def only_reads(command: str) -> bool:
    written = re.sub(r"\d?>&\d|[\d&]?>+ ?/dev/null", "", command)
    parts = list(_simple_commands(written))
    return bool(parts) and not re.search(r"`|\$\(", written) and all(map(_reads, parts))


def target(command: str) -> str:
    """The unit, container, workload or release that it changes through a well-known program."""
    for program, *arguments in _simple_commands(command):
        words = list(_operands(arguments))
        verb = next((word for word in words if word in _CHANGING_VERBS | _READING_VERBS), "")
        if program in _MANAGERS - {"git"} and verb in _CHANGING_VERBS:
            after = words if program == "service" else words[words.index(verb) + 1 :]
            if name := next(dropwhile(_KIND.fullmatch, after), ""):
                return re.sub(r"(@.*|\.service|:.*)$", "", name.rpartition("/")[2])[:200]
    return ""


def named(text: str, components: Collection[str]) -> str:
    """The longest of these that the text names, itself or as one of its replicas."""
    words = set(re.findall(r"[\w-]+", text.lower()))
    words |= {re.sub(f"{_REPLICA}$", "", word) for word in words}
    return max((each for each in sorted(components) if each.lower() in words), key=len, default="")


def _reads(words: list[str]) -> bool:
    program, *arguments = words
    if any(re.fullmatch(r"&?>+\|?", word) for word in arguments):
        return False
    if program in _WRITE_WITH:
        return not any(re.fullmatch(_WRITE_WITH[program], word, re.DOTALL) for word in arguments)
    if program in _MANAGERS:
        first = list(_operands(arguments))[:2]
        return (
            next((word for word in first if word in _CHANGING_VERBS | _READING_VERBS), "") in _READING_VERBS
        )
    return program in _READERS


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # a stray quote, as in a here-document
        return
    for is_operator, group in groupby(tokens, lambda token: bool(token) and not token.strip("();|&\n")):
        if not is_operator and (words := list(dropwhile(_WRAPPER.fullmatch, group))):
            yield [PurePath(words[0]).name, *words[1:]]


def _operands(arguments: list[str]) -> Iterator[str]:
    for before, word in zip(["", *arguments], arguments, strict=False):
        if word.startswith(("<", ">")):
            return
        if not (word.startswith("-") or word.isdigit() or before in _WITH_VALUE):
            yield word
