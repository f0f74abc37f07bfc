"""Speech dereverberation after Braun et al. (2018) and Schmid et al. (2012).

Signals are (mic, sample), spectra (mic, freq, frame) and PSDs (freq, frame).
"""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
