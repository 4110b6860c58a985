"""Puts what one feed's worker says of airings into the journal."""

from ccdd.daemon.config import Feed
from ccdd.daemon.events import new_id
from ccdd.daemon.journal import ledger
from ccdd.daemon.journal.alerts import Alert
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.messages import AiringEnded, AiringRunning, AiringStarted, AiringWithdrawn, FoundInPast

AiringMessage = AiringStarted | AiringRunning | AiringEnded | AiringWithdrawn | FoundInPast


class Alerts:
    def __init__(self, feed: Feed, journal: Journal) -> None:
        self.open_ids: dict[int, str] = {}
        """By the worker's number."""
        self._feed = feed.name
        self._journal = journal
        self._slack_s = ledger.SEGMENTED_SLACK_S if feed.is_segmented else ledger.CONTINUOUS_SLACK_S
        self._connection = new_id()

    def take(self, message: AiringMessage) -> None:
        submit, slack_s = self._journal.submit, self._slack_s
        match message:
            case AiringStarted(number, airing, jpeg):
                alert = Alert(airing, new_id(), self._feed, connection=self._connection)
                if submit(lambda database: ledger.start(database, alert, slack_s, jpeg)):
                    self.open_ids[number] = alert.id
            case AiringRunning(number, airing) if number in self.open_ids:
                alert_id = self.open_ids[number]
                submit(lambda database: ledger.update(database, alert_id, airing), replaces=alert_id)
            case AiringWithdrawn(number) if number in self.open_ids:
                alert_id = self.open_ids.pop(number)
                submit(lambda database: ledger.withdraw(database, alert_id), may_drop=False)
            case AiringEnded(number, airing, jpeg, interrupted):
                known = self.open_ids.pop(number, None)
                alert = Alert(
                    airing,
                    known or new_id(),
                    self._feed,
                    "interrupted" if interrupted else "ended",
                    connection=self._connection,
                )
                submit(lambda database: ledger.end(database, alert, slack_s, jpeg), may_drop=not known)
            case FoundInPast(airing, jpeg):
                alert = Alert(airing, new_id(), self._feed, "ended", back_search=True)
                submit(lambda database: ledger.add_found(database, alert, slack_s, jpeg))

    def end_connection(self) -> None:
        """Close the alerts that are still open. The next connection may show their airings again."""
        self._connection = new_id()
        if self.open_ids:
            self.open_ids.clear()
            self._journal.submit(lambda database: ledger.interrupt(database, self._feed), may_drop=False)
