"""The benchmark of whole systems, `revcomp bench`.

recipe, conditions, material, mixing : the parameters, rooms, speech and scenes of a test set
testset, checksums : a test set on disk, and whether it was edited
mismatch : whether outputs were made for another test set
interfaces, systems : what a system is, and the built-in ones
baselines, networks, variants : nara_wpe and delay-and-sum, two trained enhancers, and other designs of `enhance`
metrics : the built-in metrics, and the user's own
outputs, benchmark, runner : aligning an output, scoring every system on every item, and doing so from the command
listening : the outputs at equal loudness, for players and listening tests
analysis : the scores as a comparison, by number of microphones, and what went wrong
tables, figures, players, report : what readers see and hear of it
"""
