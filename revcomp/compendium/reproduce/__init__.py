"""`revcomp reproduce`: running notebooks into one folder.

notebooks : finding notebooks, and checking their parameters before they run
execution : running one notebook in a kernel, through papermill
runner : planning and running several notebooks
"""
