"""The leaderboard of PSD estimators.

leaderboard : ranks, ties and tables
retuning : the same tuning for every estimator
mismatch, wrong_inputs : errors in an estimator's prior knowledge, and the experiment on them
choice : which estimator to use when
"""
