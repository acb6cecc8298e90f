"""This package plans finals and plays them.

Before they start, `plan.py` chooses the entries and the size, and `estimate.py` gives the length. On each node,
`picker.py` then orders the games, `runner.py` plays them, and `uploads.py` loads the uploads for them. `progress.py`
says how far the finals have come.
"""
