"""A client's view of one replica: its actor, and whether that answers."""

import hashlib
import math
import pickle
import threading
import time
from typing import Any

import ray
from ray.exceptions import ActorDiedError, GetTimeoutError, RayError, RayTaskError

from ccdd.cluster.connection import NAMESPACE, in_background
from ccdd.cluster.layout import Layout, Place
from ccdd.cluster.server import ShardServer
from ccdd.errors import UnusableIndexError

# A new actor may have to compile its kernels.
LONGEST_START_S = 90.0
# Ray restarts an actor that has crashed within about this time.
LONGEST_RESTART_S = 10.0
GREET_EVERY_S = 0.5
SEARCHING_THREADS, WORKING_THREADS = 16, 4

_Actor: Any = ray.remote(
    num_cpus=0,
    max_restarts=-1,
    max_concurrency=SEARCHING_THREADS,
    # Searches never queue behind a write or a check.
    concurrency_groups={"working": WORKING_THREADS},
)(ShardServer)


class ReplicaError(UnusableIndexError):
    """One replica cannot be reached, or cannot use its folder."""


class Replica:
    """One that has failed is only greeted until it answers again, so that no search waits for it twice."""

    def __init__(self, layout: Layout, shard: int, place: Place) -> None:
        self.place = place
        self.trouble: str | None = "it is starting"
        self._mark, self._is_borrowed = layout.mark(shard), layout.is_borrowed
        digest = hashlib.sha256(repr((layout.id, self._mark, place.node, str(place.path))).encode())
        self._name = f"shard-{shard + 1}-{digest.hexdigest()[:16]}"
        self._actor: Any = None
        self._lock = threading.RLock()
        self._is_greeting = False
        self._hope_until_s = time.monotonic() + LONGEST_START_S

    @property
    def is_up(self) -> bool:
        """It does not wait."""
        self._keep_greeting()
        return self.trouble is None

    @property
    def is_expected(self) -> bool:
        """Whether it is down, and likely to answer soon."""
        return not self.is_up and time.monotonic() < self._hope_until_s and self.has_node()

    def has_node(self) -> bool:
        node, label = self.place.node, self.place.label
        if not node or any(one["Alive"] and one["Labels"].get(label) == node for one in ray.nodes()):
            return True
        with self._lock:
            self.trouble = self.trouble and f"no node has the label {label}={node}"
        return False

    def send(self, method: str, *arguments: bytes) -> Any:
        call = getattr(self._handle(), method)
        if method == "work":
            call = call.options(concurrency_group="working")
        return call.remote(*arguments)

    def receive(self, pending: Any, deadline_s: float = math.inf) -> Any:
        """The result of what was sent. An error of the function's own is raised as it is."""
        try:
            timeout_s = None if deadline_s == math.inf else max(deadline_s - time.monotonic(), 0.01)
            result, error = pickle.loads(ray.get(pending, timeout=timeout_s))
        except GetTimeoutError as failure:
            raise self._lose("it does not answer in time", 0.0) from failure
        except RayTaskError as failure:
            raise self._lose(f"its actor failed with {failure.cause!r}", 0.0) from failure
        except RayError as failure:
            if isinstance(failure, ActorDiedError):
                self._actor = None
            raise self._lose("its actor or node has died", LONGEST_RESTART_S) from failure
        if isinstance(error, UnusableIndexError):
            raise self._lose(str(error).rstrip("."), 0.0) from error
        if error:
            raise error
        return result

    def stop(self) -> bool:
        """End the actor for good, if there is one. The next use of the replica starts another."""
        try:
            ray.kill(ray.get_actor(self._name, NAMESPACE))
        except ValueError:
            return False
        return True

    def _keep_greeting(self) -> None:
        with self._lock:
            if self.trouble and not self._is_greeting:
                self._is_greeting = True
                in_background(self._greet)

    def _greet(self, leaving: threading.Event) -> None:
        while not leaving.is_set():
            try:
                greeting = self.send("greet")
                while not ray.wait([greeting], timeout=GREET_EVERY_S)[0]:
                    if leaving.is_set():
                        return
                self.receive(greeting)
            except ReplicaError:
                pass
            except Exception as error:
                self._lose(f"it cannot start ({error!r})", 0.0)
            else:
                with self._lock:
                    self.trouble, self._is_greeting = None, False
                return
            leaving.wait(GREET_EVERY_S)

    def _handle(self) -> Any:
        self._actor = actor = self._actor or _Actor.options(
            name=self._name,
            namespace=NAMESPACE,
            get_if_exists=True,
            lifetime=None if self._is_borrowed else "detached",
            label_selector={self.place.label: self.place.node} if self.place.node else None,
        ).remote(self.place.path, self._mark)
        return actor

    def _lose(self, cause: str, hope_s: float) -> ReplicaError:
        with self._lock:
            if self.trouble is None or not hope_s:
                self._hope_until_s = time.monotonic() + hope_s
            self.trouble = cause
            self._keep_greeting()
        return ReplicaError(f"{self.place}: {cause}")
