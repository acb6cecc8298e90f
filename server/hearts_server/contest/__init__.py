"""What an organiser does with ladders and people, from the roster to the grades."""
