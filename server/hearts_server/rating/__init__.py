"""Elo from results. Pure: no clock, no store and no network."""
