"""What `/metrics` reports. A feature declares its own."""

from prometheus_client import Counter, Gauge, Histogram

received = Counter("sitrep_received", "Messages and taps, by what became of them", ["platform", "outcome"])
turns = Counter("sitrep_turns", "Turns that ended", ["outcome"])
turn_seconds = Histogram(
    "sitrep_turn_seconds", "Working time of a turn", buckets=(1, 2, 5, 15, 30, 60, 120, 300, 900, 1800)
)
leads = Gauge("sitrep_leads", "1 on the replica that sends to chats")
working = Gauge("sitrep_sessions_working", "Sessions that this process is advancing")
tokens = Counter("sitrep_model_tokens", "Tokens that the model read and wrote", ["direction"])
tool_calls = Counter("sitrep_tool_calls", "Tool calls", ["tool", "outcome"])
sends = Counter("sitrep_sends", "Posts and edits, by result", ["platform", "result"])
undelivered = Counter("sitrep_undelivered", "Messages that were given up for good", ["platform"])
receipts_dropped = Counter("sitrep_receipts_dropped", "Receipts over budget or refused", ["platform"])
outbox_pending = Gauge("sitrep_outbox_pending", "Messages that the chats do not show yet")
connected = Gauge("sitrep_platform_connected", "Whether Sitrep can hear the platform", ["platform"])
store_errors = Counter("sitrep_store_errors", "Transactions that failed")
month_calls = Gauge("sitrep_platform_calls_month", "Metered calls in this month, by UTC", ["platform"])
feedback = Counter("sitrep_feedback", "Ratings that people gave to sessions", ["rating"])


def count_tokens(read: int, written: int) -> None:
    tokens.labels("input").inc(read)
    tokens.labels("output").inc(written)
