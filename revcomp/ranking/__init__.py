"""Comparing methods on the same data, with paired statistics.

comparison : scores over (method, item), and one test of one family of comparisons
tables, figures, report : what readers see of a comparison
estimators/ : the leaderboard of PSD estimators
systems/ : the benchmark of whole systems, `revcomp bench`
sweep_report : the points of a sweep as a comparison
"""
