"""Carries the journal's events to each destination: in order, at least once, and each on its own thread."""

import logging
import threading
import time
from collections.abc import Iterable

from ccdd.daemon.backoff import Backoff
from ccdd.daemon.destinations import Destination
from ccdd.daemon.journal import events
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.metrics import DeliveryMetrics, Metrics
from ccdd.errors import CcddError

log = logging.getLogger(__name__)

POLL_S = 0.02
LONGEST_PAUSE_S = 30.0
EVENTS_PER_READ = 100


class Courier:
    def __init__(self, destination: Destination, journal: Journal, metrics: DeliveryMetrics) -> None:
        """A destination that the journal does not know gets the events from now on."""
        self.destination = destination
        self.is_failing = False
        self._journal = journal
        self._metrics = metrics
        self._dismissed = threading.Event()
        self._backoff = Backoff(LONGEST_PAUSE_S)
        self._next_made_utc: float | None = None
        with reading(journal.state) as database:
            position = events.delivered_position(database, destination.name)
        self._mark_delivered(journal.last_position if position is None else position)
        metrics.backlog.set_function(lambda: self.backlog)
        metrics.delay_s.set_function(lambda: time.time() - (self._next_made_utc or time.time()))
        threading.Thread(target=self._run, name=f"courier {destination.name}", daemon=True).start()

    @property
    def backlog(self) -> int:
        return self._journal.last_position - self.position

    def dismiss(self) -> None:
        self._dismissed.set()

    def _run(self) -> None:
        pause_s = 0.0
        while not self._dismissed.wait(pause_s):
            try:
                self._deliver_waiting()
                pause_s = POLL_S
            except CcddError as error:
                self._metrics.failures.inc()
                if not self.is_failing:
                    log.warning("Delivery to '%s' fails (%s) and is retried.", self.destination.name, error)
                self.is_failing = True
                pause_s = self._backoff.pause_s(0)

    def _deliver_waiting(self) -> None:
        while self.backlog > 0 and not self._dismissed.is_set():
            last_position = self._journal.last_position
            with reading(self._journal.state) as database:
                entries = events.after(database, self.position, EVENTS_PER_READ)
            if not entries:
                # Retention removed them while this destination was not declared.
                self._mark_delivered(last_position)
            for entry in entries:
                if not self._dismissed.is_set():
                    self._deliver(entry)

    def _deliver(self, entry: events.Entry) -> None:
        self._next_made_utc = entry.time_utc
        self.destination.send(entry)
        self._next_made_utc = None
        self._metrics.delivered.inc()
        self._mark_delivered(entry.position)
        if self.is_failing:
            log.info("Delivery to '%s' works again.", self.destination.name)
            self.is_failing, self._backoff = False, Backoff(LONGEST_PAUSE_S)

    def _mark_delivered(self, position: int) -> None:
        name = self.destination.name
        self._journal.submit(
            lambda database: events.mark_delivered(database, name, position),
            replaces=("delivered", name),
            may_drop=False,
        )
        self.position = position


class Delivery:
    def __init__(self, journal: Journal, metrics: Metrics) -> None:
        self._journal = journal
        self._metrics = metrics
        self._couriers: dict[str, Courier] = {}

    @property
    def position(self) -> int:
        """Every destination has the events up to here."""
        return min((courier.position for courier in self._couriers.values()), default=0)

    def send_to(self, destinations: Iterable[Destination]) -> None:
        """A destination is known by its name: with another URL or secret, it carries on where it was."""
        wanted = {destination.name: destination for destination in destinations}
        for name in self._couriers.keys() - wanted.keys():
            self._couriers.pop(name).dismiss()
            self._metrics.forget("destination", name)
        for name, destination in wanted.items():
            if name not in self._couriers:
                metrics = DeliveryMetrics(self._metrics, name)
                self._couriers[name] = Courier(destination, self._journal, metrics)
            elif self._couriers[name].destination != destination:
                self._couriers[name].destination = destination

    def finish(self, within_s: float) -> None:
        """Give the destinations that work a moment to catch up. The rest waits for the next start."""
        deadline_s = time.monotonic() + within_s
        for courier in self._couriers.values():
            while courier.backlog > 0 and not courier.is_failing and time.monotonic() < deadline_s:
                time.sleep(POLL_S)
        self.send_to([])
