"""This package serves /organiser, where the organiser and the assistants do a week's work in a browser.

The services check every right. A page only leaves out the forms that they would refuse an assistant.
"""
