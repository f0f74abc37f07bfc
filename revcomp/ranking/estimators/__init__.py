"""The leaderboard of PSD estimators.

leaderboard : the estimators as a comparison, and their tables
prior_knowledge : which parts of the model an estimator uses
retuning : the same tuning for every estimator
mismatch, wrong_inputs : errors in an estimator's prior knowledge, and the experiment on them
choice : which estimator to use when
"""
