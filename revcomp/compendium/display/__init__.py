"""Plots, tables, players and the report."""
