"""The ways in which the shop can break."""

import random
from collections.abc import Callable
from typing import NamedTuple


class Work(NamedTuple):
    """An instance's own part of one request."""

    seconds: float
    ok: bool = True
    log: str = ""


class Fault(NamedTuple):
    description: str
    where: str  # a service or an instance
    work: Callable[[], Work]
    fix: str  # as its responder would note it
    deploy: str = ""  # what the shop's CI reports to Sitrep
    complaint: str = ""  # an alert that people raise, since no metric shows it


def healthy() -> Work:
    return Work(random.uniform(0.03, 0.07))


def _short_timeout() -> Work:
    work = healthy()
    return work if work.seconds < 0.05 else Work(0.05, False, "ERROR the bank timed out after 50 ms")


def _stuck() -> Work:
    return Work(random.uniform(1, 2))


def _lost_receipts() -> Work:
    trace = (
        f"ERROR could not send the receipt for order {random.randrange(10**6)}\n"
        "Traceback (most recent call last):\n"
        '  File "checkout/receipts.py", line 31, in send\n'
        "KeyError: 'email'"
    )
    return healthy()._replace(log=trace)


FAULTS = {
    "release": Fault(
        "A bad release of payments",
        "payments",
        _short_timeout,
        "rolling payments back to 1.4.2",
        deploy="1.5.0: Cut the bank's timeout to 50 ms",
    ),
    "instance": Fault("One slow instance of payments", "payments-2", _stuck, "restarting payments-2"),
    "logs": Fault(
        "A bug in checkout that shows only in its log",
        "checkout",
        _lost_receipts,
        "turning the flag new_receipts off",
        complaint="Customers say that they get no receipts",
    ),
}
