"""Which channels of a recording form an array, which are separate tracks, and how tracks are mixed.

channels : groups the channels of a block into tracks, and leaves out the faulty ones; start here
levels : the level of one channel over time, and comparisons of two channels by it
copies : the channels that are multiples of another
links : the correlation, lag and polarity between two channels
sources : follows a talker from block to block when the reference channel changes
mixer : the automatic mixer for separate tracks
"""
