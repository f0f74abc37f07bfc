"""The signal processing: arrays in, arrays out, with no files and no printing."""
