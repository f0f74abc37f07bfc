"""Showing results. Nothing here runs an experiment.

plots, media, before_after : figures and sound
tables : `Table`, as HTML, LaTeX and CSV
prose : numbers as parts of a sentence
findings : what the claims add up to
pages, report, templates/ : the web pages of the notebooks, and the report of a run
"""
