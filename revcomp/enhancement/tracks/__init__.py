"""Which channels of a recording form an array, which are separate tracks, and how tracks are mixed."""
