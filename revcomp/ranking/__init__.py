"""Comparing methods on the same data, with paired statistics.

estimators/ : the leaderboard of PSD estimators
systems/ : the benchmark of whole systems, `revcomp bench`
comparison : paired differences as tables and a figure
sweep_report : the comparison of the points of a sweep
"""
