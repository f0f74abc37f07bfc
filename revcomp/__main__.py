"""`python -m revcomp` is the `revcomp` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
