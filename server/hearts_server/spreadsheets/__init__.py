"""This package reads class lists as spreadsheets really save them, and writes grades and invites for spreadsheets.

To read a list, `sheets` turns its bytes into rows, `columns` finds the titles, and `class_list` reads each person.
Where a file is ambiguous, the error says why. The commands and the organiser's pages share all of it.
"""
