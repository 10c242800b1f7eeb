"""Made-up incidents. Their log lines go through the real comparison of logs and the real ranking."""

import random
from typing import NamedTuple

from adapters.environments.evidence.logs.compare import Log, compare, windows
from core.contracts.alerts import Alert
from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding, Move, Moved, Suspect
from core.diagnosis.join import join


class Fault(NamedTuple):
    signal: str
    line: str = ""  # {n} is a number, {ip} an address, {id} an id and {who} a customer


# Neighbours are look-alikes: the same signal, and a line that differs in a word or a code, or no line.
FAULTS = [
    Fault("errors", "connection refused by redis at {ip}"),
    Fault("errors", "connection refused by postgres at {ip}"),
    Fault("errors", "upstream answered with status 502 for request {id}"),
    Fault("errors", "upstream answered with status 429 for request {id}"),
    Fault("errors", "cannot write /var/data/{id}.tmp: no space left on device"),
    Fault("errors", "cannot write /var/data/{id}.tmp: permission denied"),
    Fault("errors", "order {n} of {who} failed: KeyError 'email'"),
    Fault("errors", "order {n} of {who} failed: KeyError 'currency'"),
    Fault("errors", "订单 {n} 失败：数据库连接超时"),
    Fault("errors", "订单 {n} 失败：缓存连接超时"),
    Fault("latency", "waited {n} ms for a connection from the pool"),
    Fault("latency", "waited {n} ms for a lock on the table"),
    Fault("latency", "call to bank timed out after {n} ms"),
    Fault("latency", "call to mailer timed out after {n} ms"),
    Fault("latency"),
    Fault("latency"),
    Fault("errors"),
    Fault("memory"),
]
NOISE = ("client closed the connection early", "slow health check took {n} ms", "retrying metrics push {n}")
GENERIC = "request {id} ended with an internal error"
CUSTOMERS = ("acme", "globex", "initech", "hooli", "umbrella")


def incident(service: str, fault: Fault, at: float, chance: random.Random) -> tuple[Alert, Moved]:
    """An unrelated new line, a line common to all faults and a second signal each come one time in five."""
    inquiry = Inquiry(at=at, now=at + 120, service=service)
    log = Log(service, windows(inquiry))
    log.add((at + second, f"INFO served order {second}") for second in range(-4300, 120, 60))
    lines = {fault.line: chance.randint(15, 40)}
    lines |= {chance.choice(NOISE): chance.randint(3, 25)} if chance.random() < 0.2 else {}
    lines |= {GENERIC: chance.randint(15, 40)} if fault.line and chance.random() < 0.2 else {}
    for line, count in lines.items():
        log.add((at + chance.uniform(-60, 110), _written(line, chance)) for _ in range(count * bool(line)))
    signals = [fault.signal, *["cpu"] * (chance.random() < 0.2)]
    moves = tuple(Move(signal=each, before=1, after=chance.uniform(3, 9), query="") for each in signals)
    measured = Evidence(
        findings=(Finding(component=service, kind="metric", text=f"{fault.signal} rose", weight=0.7),),
        moved=Moved(at=at, onset=at, suspects=(Suspect(name=service, score=1, moves=moves),)),
    )
    labels = {"service": service, "pod": f"{service}-{chance.randrange(4)}", "severity": "critical"}
    name = f"High{fault.signal.title()}"
    alert = Alert(key=name, name=name, state="resolved", labels=labels, summary=f"{service} is failing")
    return alert, join([measured, compare("Logs", [log], inquiry, str)], inquiry)


def _written(line: str, chance: random.Random) -> str:
    address, id = f"10.0.{chance.randrange(9)}.{chance.randrange(250)}", f"{chance.getrandbits(64):016x}"
    return "ERROR " + line.format(n=chance.randrange(9000), ip=address, id=id, who=chance.choice(CUSTOMERS))
