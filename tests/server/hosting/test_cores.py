"""These tests give turns to made-up workers, on a clock that counts hundredths of a second."""

import pytest

from hearts_server.hosting.cores import Cores


class Greedy:
    """This worker always wants a core, for turns of one length."""

    def __init__(self, turn_ticks, cpu=0, is_movable=True):
        self.cpu, self.is_movable, self.is_asleep, self.is_running = cpu, is_movable, False, False
        self.ticks, self.excused, self._turn_ticks, self._in_turn = 0, 0.0, turn_ticks, 0

    def tick(self):
        if self.is_running and not self.is_asleep:
            self.ticks, self._in_turn = self.ticks + 1, self._in_turn + 1

    def needs_turn(self, now):
        return True

    def keeps_turn(self, now, others_wait):
        return self._in_turn < self._turn_ticks

    def begin_turn(self, now, cpu):
        assert self.is_movable or cpu == self.cpu
        self.cpu, self.is_running, self._in_turn = cpu, True, 0

    def look(self, now):
        return self.is_asleep, 0.0 if self.is_asleep else 0.01

    def excuse(self, seconds):
        self.excused += seconds

    def end_turn(self, now):
        return self._in_turn / 100

    def pause(self):
        self.is_running = False


class Machine:
    def __init__(self, cpus, workers):
        self.ticks, self.workers = 0, list(workers)
        self.cores = Cores(range(cpus), lambda: self.ticks / 100)
        for worker in workers:
            self.cores.add(worker)

    def run(self, ticks):
        for _ in range(ticks):
            self.cores.look()
            working = [worker.cpu for worker in self.workers if worker.is_running and not worker.is_asleep]
            assert len(working) == len(set(working)), "two work on one core"
            self.ticks += 1
            for worker in self.workers:
                worker.tick()


@pytest.mark.parametrize("cpus", [1, 2, 3])
async def test_all_get_equal_shares_whatever_their_number_and_their_turns(cpus):
    workers = [Greedy(ticks) for ticks in (1, 2, 5, 25, 100)]
    (machine := Machine(cpus, workers)).run(1000)  # They spend the head start that every newcomer gets.
    for worker in workers:
        worker.ticks = 0
    machine.run(6000)
    assert [worker.ticks for worker in workers] == pytest.approx([6000 * cpus / 5] * 5, rel=0.1)


async def test_workers_that_cannot_be_moved_share_their_own_cores():
    workers = [Greedy(5, cpu, is_movable=False) for cpu in (0, 0, 1)]
    Machine(2, workers).run(2000)
    assert [worker.ticks for worker in workers] == pytest.approx([1000, 1000, 2000], rel=0.15)


async def test_a_stream_of_newcomers_starves_nobody():
    quick, slow, newcomer = Greedy(1), Greedy(100), Greedy(1)
    machine = Machine(1, [quick, slow, newcomer])
    for _ in range(6000):
        machine.run(1)
        if newcomer.ticks >= 50:
            machine.cores.remove(newcomer)
            machine.cores.add(newcomer := Greedy(1))
            machine.workers[-1] = newcomer
    assert min(quick.ticks, slow.ticks) > 1500, "each is due 2,000"


async def test_a_sleeper_keeps_its_turn_but_not_its_core_and_is_paused_when_it_wakes():
    sleeper, other = Greedy(1000), Greedy(1000)
    sleeper.is_asleep = True
    machine = Machine(1, [sleeper, other])
    machine.run(100)
    assert sleeper.is_running and other.ticks == 99 and not other.excused
    sleeper.is_asleep = False
    machine.run(100)
    assert not sleeper.is_running and other.ticks == 199 and other.excused == 0.01
