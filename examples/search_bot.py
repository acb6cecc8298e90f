"""Monte Carlo search: guess the hidden hands, try each move on them, and make the one that scores best."""

from itertools import combinations

from hearts_arena import Bot, Card, View, fast

SAMPLES = 1000 if fast.compiled else 100  # Without the `fast` extra, a rollout takes 100 times as long or more.


class SearchBot(Bot):
    def pass_cards(self, view: View) -> tuple[Card, ...]:
        # There are hundreds of passes, so try only those of the six cards that are best to be rid of.
        alone = costs(fast.rollouts(view, self.rng, SAMPLES // 4), view)
        passes = list(combinations([view.legal[place] for place in alone.argsort()[:6]], 3))
        return passes[costs(fast.rollouts(view, self.rng, SAMPLES // 4, passes=passes), view).argmin()]

    def play(self, view: View) -> Card:
        if len(view.legal) == 1:
            return view.legal[0]
        # Every card meets the same deals, so luck cancels out of the comparison.
        return view.legal[costs(fast.rollouts(view, self.rng, SAMPLES), view).argmin()]


def costs(scores, view: View):
    """For each move, this seat's mean score less that of the whole table. `scores` is [move, sample, seat]."""
    return scores[:, :, view.seat].mean(axis=1) - scores.mean(axis=(1, 2))
