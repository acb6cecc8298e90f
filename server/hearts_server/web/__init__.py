"""This package translates web requests into calls of `services/`, and renders the results as pages or JSON.

`app.py` lists a node's routes, `templates/` has the pages' HTML, and `static/` has their scripts and styles. `local.py`
serves replays and a card table at home, with no node behind them.
"""
