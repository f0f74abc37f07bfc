"""Parts of single experiments.

readings : the equations of Braun et al. (2018) as printed, and other interpretations of that paper
schmid : the room, array and scene of Schmid et al. (2012)
tuning : the rooms on which constants are tuned, and an estimator's smoothing and scale
probes : an estimator's speed and causality, found by running it
voices : singing and other voices between read speech, and how much a system lowers them
"""
