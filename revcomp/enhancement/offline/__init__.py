"""The offline chain: each block of a recording is analysed whole, then filtered."""
