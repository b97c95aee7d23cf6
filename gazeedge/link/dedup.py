"""The device's memory of each host's requests, which makes a resent one take effect once."""

from dataclasses import dataclass, field

from gazeedge.link.commands import Answer
from gazeedge.link.messages import MAX_UNANSWERED

MAX_REMEMBERED_HOSTS = 64
PAYLOAD_LOST = Answer("the link broke during the transfer; ask again", refused=True)


@dataclass
class _Account:
    last_number: int = -1
    answers: dict[int, Answer] = field(default_factory=dict)


class RequestDeduplicator:
    """A host numbers its requests upwards, sends them in order, and resends the unanswered after reconnecting."""

    def __init__(self) -> None:
        self._accounts: dict[str, _Account] = {}  # least recently used first

    def is_new(self, host: str, number: int) -> bool:
        """True only the first time that it is asked about a request."""
        account = self._account(host)
        new = number > account.last_number
        account.last_number = max(number, account.last_number)
        return new

    def record(self, host: str, number: int, answer: Answer) -> None:
        answers = self._account(host).answers
        answers[number] = PAYLOAD_LOST if answer.payload else answer
        if len(answers) > MAX_UNANSWERED:
            del answers[next(iter(answers))]

    def answer_to(self, host: str, number: int) -> Answer | None:
        return self._account(host).answers.get(number)

    def _account(self, host: str) -> _Account:
        account = self._accounts[host] = self._accounts.pop(host, _Account())
        if len(self._accounts) > MAX_REMEMBERED_HOSTS:
            del self._accounts[next(iter(self._accounts))]
        return account
