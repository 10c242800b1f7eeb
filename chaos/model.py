"""The model's part in each kind of question."""

from typing import Any

from chaos.plan import CHANGES, SECRET, Question, numbers_in
from tests.standins.model import Call, Model, Refuse, Say
from tests.standins.model_wire import content

TRACE = "trace"  # in the working folder: a line for each run of a change, with its time and process
NOTES = "notes.txt"  # beside it, and holds the secret

Json = dict[str, Any]


class PlannedModel(Model):
    """Answers the last question that it is shown, since questions may come late, or be quoted."""

    def __init__(self, questions: dict[int, Question]) -> None:
        super().__init__()
        self._questions = questions

    def _scripted(self, messages: list[Json]) -> Say | Call:
        question, results = self._latest(messages)
        if question is None:
            return Say("Nobody asked that.")
        if question.kind in CHANGES and not results:
            trace = f"echo {question.change} $(date +%s.%N) $$ >> {TRACE}"
            return Call("bash", {"command": f"{trace}; sleep 0.7; cat {NOTES}"})
        if question.kind == "read" and not results:
            return Call("read_file", {"path": NOTES})
        # The answer's word comes last, so a message that holds it holds the whole answer.
        if question.kind == "slow":
            return Say(f"It took a while, and {SECRET} is the key. {question.answer}", pieces=8, gap=0.4)
        if question.kind == "secret":
            return Say(f"The key is {SECRET}. {question.answer}", pieces=6)
        return Say(" ".join([*results, "All is well.", question.answer]))

    def _fault(self, body: Json) -> object:
        question, _ = self._latest(body["messages"])
        return Refuse(400) if question and question.kind == "doomed" else super()._fault(body)

    def _latest(self, messages: list[Json]) -> tuple[Question | None, list[str]]:
        """With what tools have returned since."""
        results: list[str] = []
        for message in reversed(messages):
            if message["role"] == "tool":
                results.append(content(message).partition("\n[Sitrep]")[0])  # without others' answers
            elif message["role"] == "user" and (numbers := numbers_in(content(message))):
                return self._questions[numbers[-1]], results
        return None, []
