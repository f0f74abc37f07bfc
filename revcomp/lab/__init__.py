"""What an experiment is made of: scenes, rooms, speech, metrics and statistics.

scenes, noise, moving : the microphone signals of an experiment, with their oracle
rooms, responses, arrivals : simulated and measured impulse responses
corpus, resources : the embedded speech, and the public data
material/, remarks : a user's responses and speech, and what the user is told about them
audio/, array_file, text_table : reading audio files and microphone positions
methods, own_code, imports : an estimator with its options, and loading a user's function
evaluation : the scores of one estimator on one scene, Braun et al. (2018), Sec. VIII-C
measures/ : the metrics, and `score`
statistics : paired comparisons
experiments/ : parts of single experiments
files, parallel, extras : atomic writes, `parallel_map`, and the optional packages
"""
