"""This package runs inside the process of a Python bot at home. `main.py` is that process's program."""
