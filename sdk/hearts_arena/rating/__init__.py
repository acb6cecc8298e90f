"""This package has what ladders, finals and tournaments at home share: balanced tables, and the fit. It has no I/O."""
