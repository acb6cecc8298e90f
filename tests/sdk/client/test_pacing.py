from hearts_arena.client.pacing import Pacer


def capacities(play_seconds, pass_seconds=0.0, allowance=1.0, pacer=None):
    pacer = pacer or Pacer(256)
    pacer.set_terms(allowance, 512)
    history = [pacer.capacity]
    for _ in range(30):
        pacer.spent(pass_seconds * pacer.capacity, pacer.capacity, passing=True)
        pacer.spent(play_seconds * 13 * pacer.capacity, 13 * pacer.capacity, passing=False)
        pacer.review()
        history.append(pacer.capacity)
    return history


def test_a_quick_bot_doubles_its_way_to_the_limit():
    assert capacities(0.00001)[:10] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 256]


def test_a_full_queue_fits_well_within_the_allowance():
    assert max(capacities(0.02)) == 12
    assert max(capacities(0.00001, pass_seconds=0.1)) == 2
    assert max(capacities(5)) == 1


def test_a_bot_that_slows_down_takes_fewer_games_at_once():
    pacer = Pacer(256)
    capacities(0.00001, pacer=pacer)
    assert capacities(0.02, pacer=pacer)[1] == 12


def test_with_no_clock_it_takes_them_all():
    assert set(capacities(5, allowance=None)) == {256}


def test_a_slow_pass_is_not_forgotten_among_the_quick_plays_of_its_batch():
    pacer = Pacer(256)
    pacer.set_terms(1.0, 512)
    for plays, passes in [(0, 1), (13, 0), *[(13, 1), (26, 2)] * 20]:
        pacer.spent_on_batch(0.001 * plays + 0.1 * passes, plays, passes)
        pacer.review()
    assert pacer.capacity == 2 and round(1000 * pacer.cost) == 100
