"""Lanes, compiled kernels and their cache. No reader of the science needs to come here."""
