"""Writing audio and video files, and enhancing one file into another. Reading is in `revcomp.lab.audio`.

enhance_file  the work of `revcomp enhance` for one take
takes         which files make a take, where its output goes, and what may be overwritten
formats       the formats that can be written, and the choice of codec and bit rate
encoding      writing a signal, and reading it back as a check
muxing        writing by FFmpeg, with the input's tags, cover art and other tracks
copying       the packets of the tracks that are copied, with their timing
matroska      the aspect ratio of a video in MKV and WebM
quicktime     the end of an edit list in MP4 and MOV
chunks        the metadata of WAV, AIFF and MP3 files, such as Broadcast Wave's
original      what an input holds beside its samples
loudness      measuring and setting the loudness (ITU-R BS.1770)
"""
