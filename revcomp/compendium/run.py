"""`Run`: all that a notebook needs besides its experiment."""

import base64
import hashlib
import html
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import dropwhile
from pathlib import Path
from typing import Any, TypeVar

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from IPython import get_ipython
from IPython.display import DisplayHandle, display
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..lab.files import atomic_path
from ..lab.parallel import parallel_map
from . import published, results
from .batch import named_files, records
from .batch.cache import Cached, fingerprint
from .batch.parameters import require_known
from .display import media, plots, report, tables
from .setup import Setup

T = TypeVar("T")


class Run:
    """One execution of a notebook: its parameters, random numbers, workers, cache and outputs.

    Parameters
    ----------
    name : the notebook's file name without the suffix, which also names its dataset
    setup : the notebook's parameters

    Attributes
    ----------
    profile : "quick" or "paper"
    seed : the root of all random numbers
    dir : the folder that receives the outputs
    changed : the parameters whose values are not the committed ones, however they were set
    """

    def __init__(self, name: str, setup: Setup) -> None:
        if not isinstance(setup, Setup):
            raise ValueError(f"Run takes a Setup with the notebook's parameters, got {type(setup).__name__}")
        _refuse_unknown_parameters(name, setup)
        declared = published.declaration(name)
        declared.check_limits(setup.used)
        self.name, self.setup = name, setup
        self.profile, self.seed = setup.profile, setup.seed
        self.changed = declared.changed(setup)
        self.dir = records.output_folder(setup.out_dir, self.profile)
        if declared.interactive and setup.out_dir is None and (self.dir / "index.html").exists():
            self.dir = self.dir.with_name("panels")  # playing with the panels must not change a report
        paths = named_files.named_paths(setup.used)
        self._inputs = {f"{key}: {Path(path).name}": named_files.digest(path) for key, path in paths}

        # `revcomp reproduce` holds the lock, has begun the record, and will say when the notebook has finished.
        folder, notebook, writer = json.loads(os.environ.get("REVCOMP_RUN", '["", "", ""]'))
        self._lock: Callable[[Path], Any] = nullcontext if folder == str(self.dir) else records.locked
        self._alone = (folder, notebook) != (str(self.dir), name)
        if self._alone:
            with self._lock(self.dir):
                writer = records.begin(self.dir, name, self.profile).writer
        self._record = records.Record(name, self.profile, error=records.UNFINISHED, changed=self.changed, writer=writer)
        with self._writing():
            pass
        plots.use_style()
        threadpool_limits(1)  # sums in another order would make the results depend on the number of cores
        settings = ", ".join(f"{key} = {value}" for key, value in self.changed.items())
        line = f"These outputs come from the {self.profile} profile, with seed {self.seed}."
        line += f" Changed parameters: {settings}." if settings else ""
        _show(line, tables.plain_html(f"<em>{html.escape(line)}</em>"))

    @property
    def has_papers_conditions(self) -> bool:
        """Whether this is the `paper` profile as committed. A seed and added estimators or choices do not count."""
        return self.profile == "paper" and self.changed.keys() <= {"seed", "own_estimators", "vary_choices"}

    def rng(self, *keys: Any) -> np.random.Generator:
        """Random numbers that depend on the seed and the keys alone, not on the order or the place of the calls."""
        return seeded_rng(self.seed, *keys)

    def inputs(self, hashes: Mapping[str, str]) -> None:
        """Add inputs, as names with their SHA-256, to the dataset's attributes."""
        self._inputs.update(hashes)

    def cached(self, function: Callable[..., T]) -> Callable[..., T]:
        """A function of the package with its results kept in the run's folder, where other notebooks find them too."""
        return Cached(function, Path(os.environ.get("REVCOMP_CACHE") or self.dir / "cache"))

    def map(self, function: Callable[..., T], arguments: Iterable[Sequence[Any]]) -> list[T]:
        """`[function(*each) for each in arguments]`, spread over the set-up's `jobs` with one thread each."""
        calls, values = list(arguments), []
        progress = _Progress(len(calls))
        cores = min(self.setup.jobs or joblib.cpu_count(), joblib.cpu_count())
        for value in parallel_map(function, calls, jobs=cores if len(calls) > 1 else 1):
            values.append(value)
            progress.show(len(values))
        progress.clear()
        return values

    def save(self, dataset: xr.Dataset) -> xr.Dataset:
        """Write the notebook's dataset with its provenance, and return it as read back from the disk."""
        provenance = results.provenance(self.name, named_files.portable(self.setup.used), self._inputs)
        path = self._record.new_file(self.dir, f"data/{self.name}.nc")
        with self._writing():
            results.save(dataset.assign_attrs(provenance), path)
            self._record.provenance = provenance
        return results.load(path)

    def figure(
        self, figure: Figure, name: str, caption: str = "", *, exact_width: bool = False, show: bool = True
    ) -> None:
        """Save a figure as PNG and PDF, marked with the profile, and show it.

        With `exact_width` the margins are not trimmed, so the PDF is as wide as the figure: a column of a paper, say.
        Such a PDF from the `paper` profile names the profile in its metadata only.
        """
        name, preview = _file_name(name), self.profile == "quick"
        stamp = media.stamp_for(self.profile) + (", changed parameters" if self.changed else "")
        png, pdf = media.render(
            figure,
            stamp,
            exact_width=exact_width,
            stamp_pdf=preview or not exact_width,
            draft=preview and not exact_width,
        )
        plt.close(figure)
        self._record.figures[name] = caption
        self._write(f"figures/{name}.png", png)
        self._write(f"figures/{name}.pdf", pdf)
        if show:
            picture = base64.b64encode(png).decode()
            _display({"image/png": picture, "text/plain": f"Figure {name}"})
            if caption:
                _show(caption, tables.plain_html(f"<em>{html.escape(caption)}</em>"))

    def audio(self, signal: ArrayLike, rate: int, label: str) -> None:
        """Show a player, and keep the sound for the report. All examples play at the same loudness."""
        sound = media.mp3(signal, rate)
        file = f"audio/{self.name}_{_file_name(label)[:40]}_{fingerprint(label)[:6]}.mp3"
        self._record.audio[file] = label
        self._write(file, sound)
        player = f'<audio controls src="data:audio/mpeg;base64,{base64.b64encode(sound).decode()}"></audio>'
        _show(f"Sound: {label}", tables.plain_html(f"{html.escape(label)}<br>{player}"))

    def table(
        self,
        frame: pd.DataFrame | tables.Table,
        name: str,
        caption: str = "",
        *,
        formats: str | Mapping[str, str] | None = None,
        label: str | None = None,
        bold: tables.Cells = (),
        show: bool = True,
    ) -> None:
        """Show a table and save it as CSV and LaTeX.

        `formats` is a float format such as ".1f", or one for each column. `label` is LaTeX's key, by default
        `tab:NAME`. Each of the `bold` cells is the number of its row and the heading of its column.
        A `Table` brings its own caption, formats and bold cells.
        """
        table = frame if isinstance(frame, tables.Table) else tables.Table(frame, caption, formats, bold)
        name, (columns, rows) = _file_name(name), table.text
        content = {"caption": table.full_caption(self.profile), "columns": columns, "rows": rows}
        marks = {"bold": list(table.bold), "marked": list(table.marked), "summary": table.summary}
        self._record.tables[name] = content | marks
        for suffix in ("csv", "tex"):
            self._record.new_file(self.dir, f"tables/{name}.{suffix}")
        with self._writing():
            table.save(self.dir / "tables", name, self.profile, label=label)
        if show:
            _show(f"Table {name}", table._repr_html_())

    def claims(self, claims: Iterable[Any]) -> None:
        """Show claims with their verdicts, and add them to `claims.json`."""
        new = [claim.as_dict() for claim in claims]
        if len({claim["id"] for claim in new}) < len(new):
            raise ValueError(f"{self.name}: two claims have the same id")
        with self._writing():
            self._record.claims = list({claim["id"]: claim for claim in self._record.claims + new}.values())
        text = "\n".join(f"{claim['id']}: {claim['verdict']}" for claim in new)
        _show(text, tables.claims_to_html(new, records.published_claims()))

    def note(self, markdown: str) -> None:
        """Show prose whose numbers are computed."""
        _display({"text/markdown": markdown, "text/plain": markdown})

    def text(self, text: str) -> None:
        """Show a paragraph as it is. Unlike a `note`, it may hold a name that a user chose."""
        _show(text, tables.plain_html(f"<p>{html.escape(text)}</p>"))

    def finish(self) -> None:
        """The last line of a notebook. Until then the run counts as interrupted, and its claims are not reported."""
        with self._writing():
            if self._alone:  # `revcomp reproduce` has the executed notebook to add first
                self._record.error = None

    def _write(self, relative: str, content: bytes) -> None:
        path = self._record.new_file(self.dir, relative)
        with self._writing(), atomic_path(path) as temporary:
            temporary.write_bytes(content)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Let the block write to the folder, unless another run of this notebook has begun there since."""
        with self._lock(self.dir):
            stored = records.read_record(self.dir, self.name)
            if stored and stored.writer != self._record.writer:
                raise ValueError(f"another run of {self.name} has taken over {self.dir}; run all cells again")
            self._record.write(self.dir)  # first, or a kill would leave a file that no record names
            yield
            self._record.write(self.dir)
            if self._alone:
                if self._record.claims:
                    records.write_claims(self.dir)
                index = self.dir / "index.html"
                if index.is_file() and self.name.encode() in index.read_bytes() and not records.is_sweeps(index):
                    report.write_report(self.dir)


def _refuse_unknown_parameters(notebook: str, setup: Setup) -> None:
    """Plain papermill only warns of a name that the notebook lacks, and defines it all the same.

    It does so straight after the parameters cell, so the name stands among the parameters, before the first import.
    """
    shell = get_ipython()
    unattended = getattr(shell, "parent_header", {}).get("content", {}).get("allow_stdin") is False
    if shell and unattended and "REVCOMP_RUN" not in os.environ:
        variables = [item for item in shell.user_ns.items() if not item[0].startswith("_")]
        for name, value in dropwhile(lambda item: item[0] not in setup.given, variables):
            if not isinstance(value, int | float | str | list | dict | None):
                break
            require_known(name, setup.given, notebook)


def seeded_rng(seed: int, *keys: Any) -> np.random.Generator:
    """What `Run.rng` gives for this seed. Keys that are equal as numbers, such as 1 and 1.0, are the same key."""
    words = [repr(float(key) + 0.0) if isinstance(key, int | float | np.number) else fingerprint(key) for key in keys]
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(" ".join(words).encode()).digest())])


class _Progress:
    """A bar that leaves nothing behind. Its metadata lets `revcomp reproduce` follow it from outside the kernel."""

    def __init__(self, total: int) -> None:
        self.total, self.shown = total, time.monotonic()
        self.handle = DisplayHandle() if get_ipython() else None
        if self.handle:
            self.handle.display(self.bar(0), raw=True, metadata={"progress": [0, total]})

    def bar(self, done: int) -> dict[str, str]:
        return {"text/html": f'<progress value="{done}" max="{self.total}"></progress> {done} of {self.total}'}

    def show(self, done: int) -> None:
        if self.handle and time.monotonic() - self.shown > 0.25:
            self.handle.update(self.bar(done), raw=True, metadata={"progress": [done, self.total]})
            self.shown = time.monotonic()

    def clear(self) -> None:
        if self.handle:
            self.handle.update({"text/plain": ""}, raw=True, metadata={"progress": [self.total, self.total]})


def _display(bundle: dict[str, str]) -> None:
    if get_ipython():
        display(bundle, raw=True)
    else:
        print(bundle["text/plain"])


def _show(text: str, markup: str) -> None:
    _display({"text/plain": text, "text/html": markup})


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name).strip("_") or "unnamed"
