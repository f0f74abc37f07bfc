"""Reading and resampling audio files. Writing is in `revcomp.media`.

reading     `read_audio`, `resample`, `audio_files`, and `AudioFile`, which reads in blocks
recordings  one multichannel file, or the mono files of one take, as one signal
decoding    from a file to samples, by FFmpeg or libsndfile
gaps        where audio is missing or damaged, and for how long
frames      from a track's packets to its frames
containers  opening a file, choosing its audio track, and reading packets
filters     passing a signal through one of FFmpeg's filters
meter       the integrated loudness (ITU-R BS.1770)
"""

from .reading import audio_files, read_audio, resample

__all__ = ["audio_files", "read_audio", "resample"]
