"""Running notebooks: their parameters, input files, records and cache."""
