"""The offline chain: each block of a recording is analysed whole, then filtered.

chain : the order of the stages; start here
settings : `Settings`, the switches and tuned constants
observation, spectra : a block in the STFT domain
noise_floor, decay, talkers, coherence : blind estimates of the noise PSD, T60, steering vectors and spatial coherence
wpe, beamformer, postfilter : the three filters
learnt, network : the neural network that corrects the post-filter; its weights are in `learnt.npz`
"""
