"""Notebooks small enough to test the machinery with."""

import json
from textwrap import dedent

COMMON = 'profile: str = "quick"\nseed: int = 0\nout_dir: str | None = None\n'


def write_notebook(path, parameters="", *cells, **declared):
    def code(source, tags=()):
        return {
            "cell_type": "code",
            "source": source,
            "metadata": {"tags": tags},
            "outputs": [],
            "execution_count": None,
        }

    prose = f"# About {path.stem}\n\nThe error is $\\phi_d < 1$."
    content = [
        {"cell_type": "markdown", "source": prose, "metadata": {}},
        code(COMMON + dedent(parameters).strip(), ["parameters"]),
        *(code(dedent(cell).strip()) for cell in cells),
    ]
    kernel = {"name": "not-installed", "display_name": "Not installed", "language": "python"}
    numbered = [{**cell, "id": f"cell-{index}"} for index, cell in enumerate(content)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps(
            {
                "cells": numbered,
                "metadata": {"kernelspec": kernel, "revcomp": declared},
                "nbformat": 4,
                "nbformat_minor": 5,
            }
        )
    )
    return path
