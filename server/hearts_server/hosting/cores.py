"""This module lets one upload at a time work on each core. The others are stopped, and so are their clocks."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Protocol

_CREDIT_SECONDS = 1.0  # How far ahead of the others a newcomer, or one that has been idle, may get.
_MOVE_SECONDS = 0.005  # A worker is moved to another core only if it has waited this much longer than those there.
_LOOK_SECONDS = 0.002


class Worker(Protocol):
    """A worker is a process that runs only in turns, on its `cpu`. It can be given another if it `is_movable`."""

    cpu: int
    is_movable: bool

    def needs_turn(self, now: float) -> bool: ...

    def keeps_turn(self, now: float, others_wait: bool) -> bool: ...

    def begin_turn(self, now: float, cpu: int) -> None: ...

    def look(self, now: float) -> tuple[bool, float]:
        """This method returns whether the worker is asleep in its turn, and its CPU seconds since the last look."""

    def excuse(self, seconds: float) -> None:
        """The cores call this when another worker has used so much of this one's core during its turn."""

    def end_turn(self, now: float) -> float:
        """This method returns the CPU seconds that the turn has used."""

    def pause(self) -> None:
        """The cores call this when the worker's turn has ended, and it does not get the next."""


class Cores:
    """The cores give turns to those who have used the least CPU time, so that all who want it get the same.

    A worker that sleeps in its turn gives up its core, while its turn and its clocks go on. If it starts to work again
    while another has that core, its turn ends, and it waits for a new one.
    """

    def __init__(self, cpus: Sequence[int], now: Callable[[], float]) -> None:
        self.cpus = cpus
        self.now = now
        self._served: dict[Worker, float] = {}
        self._ran_at: dict[Worker, float] = {}
        self._level = 0.0  # What a worker that had always wanted a core would have been served.
        self._holders: dict[int, Worker] = {}
        self._sleepers: set[Worker] = set()
        self._review_is_due = self._look_is_due = False

    @property
    def emptiest(self) -> int:
        return min(self.cpus, key=[worker.cpu for worker in self._served].count)

    def add(self, worker: Worker) -> None:
        self._served[worker], self._ran_at[worker] = self._level - _CREDIT_SECONDS, self.now()
        self.review_soon()

    def remove(self, worker: Worker) -> None:
        del self._served[worker], self._ran_at[worker]
        self._unseat(worker)
        self.review_soon()

    def review_soon(self) -> None:
        """This method defers the review, so that it sees all the prompts that one batch of answers brings about."""
        if not self._review_is_due:
            self._review_is_due = True
            asyncio.get_running_loop().call_soon(self.review)

    def review(self, *woken: Worker) -> None:
        """This method ends the turns that are over, with those of the `woken`, and gives out the free cores."""
        self._review_is_due = False
        now, holders = self.now(), self._holders
        running = {*holders.values(), *self._sleepers}
        waiting = [worker for worker in self._served if worker not in running and worker.needs_turn(now)]
        others_wait = len(waiting) > len(self.cpus) - len(holders) or any(not each.is_movable for each in waiting)
        ended = [
            worker
            for worker in running
            if worker in woken or not worker.keeps_turn(now, others_wait and worker not in self._sleepers)
        ]
        for worker in ended:
            self._unseat(worker)
            self._served[worker] += (used := worker.end_turn(now))
            # The level rises by a fair share whoever ran, or a stream of newcomers would keep the rest out for ever.
            self._level += used / (len(running) + len(waiting))
        waiting += [worker for worker in ended if worker.needs_turn(now)]
        chosen = self._choose(waiting, now)
        for worker in ended:
            if chosen.get(worker) != worker.cpu:
                worker.pause()
        for worker, cpu in chosen.items():
            worker.begin_turn(now, cpu)
        if holders and (waiting or self._sleepers) and not self._look_is_due:
            self._look_is_due = True
            asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._look_on_time)

    def look(self) -> None:
        """This method finds who has fallen asleep, and who has woken."""
        now, woken = self.now(), []
        for worker in list(self._holders.values()):
            if worker.look(now)[0]:
                del self._holders[worker.cpu]
                self._sleepers.add(worker)
        for worker in list(self._sleepers):
            is_asleep, used = worker.look(now)
            if (holder := self._holders.get(worker.cpu)) is not None:
                holder.excuse(used)
                woken += [] if is_asleep else [worker]
            elif not is_asleep:
                self._sleepers.remove(worker)
                self._holders[worker.cpu] = worker
        self.review(*woken)

    def _look_on_time(self) -> None:
        self._look_is_due = False
        self.look()

    def _choose(self, waiting: list[Worker], now: float) -> dict[Worker, int]:
        """This method takes workers out of `waiting`, and returns the free core that each now holds."""
        chosen, served = {}, self._served

        def claim(worker: Worker) -> tuple[float, float]:
            # Those who are due time go round in order, since one that always went first would have tiny batches.
            return max(served[worker], self._level), self._ran_at[worker] + _MOVE_SECONDS * (worker.cpu not in free)

        while waiting and (free := [cpu for cpu in self.cpus if cpu not in self._holders]):
            able = [worker for worker in waiting if worker.is_movable or worker.cpu in free]
            if not able:
                break
            waiting.remove(worker := min(able, key=claim))
            served[worker], self._ran_at[worker] = max(served[worker], self._level - _CREDIT_SECONDS), now
            # Those who are further behind do not want a core, and must not make a newcomer's credit grow.
            self._level = max(self._level, served[worker] - _CREDIT_SECONDS)
            chosen[worker] = cpu = worker.cpu if worker.cpu in free else free[0]
            self._holders[cpu] = worker
        return chosen

    def _unseat(self, worker: Worker) -> None:
        self._sleepers.discard(worker)
        if self._holders.get(worker.cpu) is worker:
            del self._holders[worker.cpu]
