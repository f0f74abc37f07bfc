"""`revcomp sweep`: one notebook over a grid of parameters, through Dask.

grid : the grid, and merging the datasets of its points
points : planning a sweep
runner : computing the pending points, and writing `sweep.nc`
cluster, worker : the client's and the workers' side of Dask

The report that compares the points is in `revcomp.ranking.sweep_report`.
"""
