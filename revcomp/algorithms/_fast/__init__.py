"""Compiled twins of the files one folder up, under the same names. The science can be read without coming here.

An estimator's twin takes a model and checked options, does its set-up, and returns a function of a spectrum and a
`state.State`. That function serves a whole signal and a single frame alike.

basis.py        the coordinates in which every inverse is cheap
averages.py     recursive averages of quadratic forms
likelihood.py   the searches for a maximum of the likelihood
state.py        what passes from one call to the next
faults.py       the check of the microphones
lanes.py        vector instructions for numba; eigen.py and products.py are linear algebra on them
jit.py          compiling, and the cache of machine code
"""
