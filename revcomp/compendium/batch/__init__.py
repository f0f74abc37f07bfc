"""The bookkeeping of a run, whether it is started in JupyterLab or by a command.

parameters : the types in a parameters cell, and reading values from the command line
named_files : the files that parameters name, and their hashes
records : what each notebook has written to the output folder
cache, versions : stored results, and the code and libraries on which they depend
"""
