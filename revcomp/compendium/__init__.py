"""What the notebooks stand on: runs, sweeps, claims, plots, widgets and the report."""
