"""A user's impulse responses and speech. Every command loads them through `rooms.folder_rooms` and `corpus`.

response_files, sofa : which responses a file or folder holds
dead_channels, noise_floor : the faults of a measured response
speech_files, transcripts : who speaks in each file of a folder, and what they say
"""
