"""What a notebook needs besides its experiment.

setup, published : a notebook's checked parameters, and the values with which it is published
run : `Run`, which gives random numbers, workers and the cache, and saves the outputs
study : `Study`, which builds the rooms, speech and estimators that the parameters ask for
labelled, results : building datasets, and their file format
claims : the verdicts on the papers' statements
costs, primer : timing a call, and the figures of the primer
batch/ : parameters, input files, records and the cache of a run
display/ : figures, tables and web pages
reproduce/, sweep/ : running notebooks once, or over a grid of parameters
widgets/ : live panels
"""
