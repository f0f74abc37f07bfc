"""Copy a `paper` run into notebooks/, data/results/ and figures/ and list its claims in the docs, or check a run."""

import argparse
import base64
import io
import json
import re
import sys
from itertools import chain
from pathlib import Path

import jinja2
import nbformat
import numpy as np
import xarray as xr
from PIL import Image

from revcomp.compendium import published, results
from revcomp.compendium.batch import records
from revcomp.compendium.batch.records import Record
from revcomp.compendium.claims import judge
from revcomp.compendium.display import tables
from revcomp.compendium.display.findings import findings
from revcomp.compendium.reproduce import notebooks
from revcomp.compendium.reproduce.execution import tidy
from revcomp.compendium.setup import Setup
from revcomp.lab.files import atomic_path

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 3e-4  # relative and absolute: processors round differently, which moves some results by 1e-4
MACHINE_PATH = re.compile(r"(?<![\w.<])(/(home|Users|root|tmp|var|work|mnt|opt|usr)/|[A-Z]:\\)\S*")


def publishable(folder: Path, names: list[str]) -> list[Record]:
    """The records of these notebooks, or of all that ran, provided that each is a plain and whole `paper` run."""
    found = {record.name: record for record in records.read_records(folder)}
    chosen = [notebooks.find(name).name for name in names] or list(found)
    if not chosen:
        raise ValueError(f"{folder}: no notebook has run there")
    for name in chosen:
        if name not in found:
            raise ValueError(f"{name} has not run in {folder}")
        record = found[name]
        if record.error or f"notebooks/{name}.ipynb" not in record.files:
            raise ValueError(f"{name} did not finish under `revcomp reproduce`")
        if record.profile != "paper":
            raise ValueError(f"{name} ran with the {record.profile} profile, not with paper")
        if record.changed:
            raise ValueError(f"{name} ran with changed parameters: {', '.join(record.changed)}")
    return [found[name] for name in chosen]


def publish(folder: Path, chosen: list[Record], root: Path = ROOT) -> None:
    """Nothing is written before every notebook has passed its checks."""
    files: dict[Path, bytes] = {}
    outdated: set[Path] = set()
    for record in chosen:
        source = root / "notebooks" / f"{record.name}.ipynb"
        shown = re.findall(r'"Figure ([\w-]+)"', source.read_text("utf-8"))
        outdated |= {root / "figures" / f"{name}.png" for name in shown}
        files[source] = with_outputs(source, folder).encode()
        for name in record.figures:
            picture = (folder / "figures" / f"{name}.png").read_bytes()
            files[root / "figures" / f"{name}.png"] = shrunk(picture, width=2000)
        if record.provenance:
            files[root / "data" / "results" / f"{record.name}.nc"] = (
                folder / "data" / f"{record.name}.nc"
            ).read_bytes()
    write(files | claim_files({record.name: record.labelled_claims() for record in chosen}, root))
    for path in outdated - files.keys():
        path.unlink(missing_ok=True)


def judge_again(names: list[str], root: Path = ROOT) -> None:
    """Apply today's rules to the committed datasets of these notebooks, and write the page of all claims."""
    new = {}
    for name in (notebooks.find(name).name for name in names):
        claims = judge(name, results.load(root / "data" / "results" / f"{name}.nc"), papers_conditions=True)
        new[name] = Record(name, "paper", claims=[claim.as_dict() for claim in claims]).labelled_claims()
    write(claim_files(new, root))


def claim_files(new: dict[str, list[dict]], root: Path) -> dict[Path, bytes]:
    """claims.json and its page, in which the `new` claims of each notebook replace its committed ones."""
    path = root / "data" / "results" / "claims.json"
    stored = json.loads(path.read_text("utf-8")) if path.exists() else []
    claims = [claim for claim in stored if claim["notebook"] not in new] + list(chain(*new.values()))
    text = records.to_json(sorted(claims, key=lambda claim: claim["notebook"]), indent=1) + "\n"
    return {path: text.encode(), root / "docs" / "claims.md": claims_page(json.loads(text)).encode()}


def write(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        with atomic_path(path) as temporary:
            temporary.write_bytes(content)
    print(f"Published {len(files)} files, {sum(map(len, files.values())) / 1e6:.1f} MB")


def claims_page(claims: list[dict]) -> str:
    source = Path(__file__).with_name("claims.md.jinja").read_text("utf-8")
    return jinja2.Template(source, trim_blocks=True, lstrip_blocks=True).render(
        findings(claims),
        verdicts=[verdict for verdict in records.VERDICTS if verdict != "inconclusive"],
        marks=tables.MARKS,
        cases=tables.claim_cases,
        value=tables.claim_value,
        remarks=tables.claim_remarks,
    )


def with_outputs(source: Path, folder: Path) -> str:
    """The source notebook with the run's outputs. Its prose may have been edited since the run, but not its code."""
    notebook, executed = (tidy(nbformat.read(path, 4)) for path in (source, folder / "notebooks" / source.name))
    cells, ran = (
        [c for c in each.cells if c.cell_type == "code" and "injected-parameters" not in c.metadata.get("tags", ())]
        for each in (notebook, executed)
    )
    if [cell.source for cell in cells] != [cell.source for cell in ran]:
        raise ValueError(f"the code of {source.name} has changed since the run")
    for count, (cell, done) in enumerate(zip(cells, ran, strict=True), 1):
        cell.execution_count, cell.outputs = count, []
        for output in done.outputs:
            if output.get("name") == "stderr":
                print(f"{source.name}, In [{count}]: left out a warning: {output.text.strip()}", file=sys.stderr)
                continue
            if "execution_count" in output:
                output.execution_count = count
            holder = output.get("data", output)
            if "image/png" in holder:
                holder["image/png"] = base64.b64encode(shrunk(base64.b64decode(holder["image/png"]), 1100)).decode()
            for key in [key for key in holder if key.startswith("text")]:
                holder[key] = holder[key].replace(str(folder), "runs/paper")
                if found := MACHINE_PATH.search(re.sub(r"base64,[^\"]*", "", holder[key])):
                    raise ValueError(f"{source.name}, In [{count}]: the output shows the path {found[0]}")
            cell.outputs.append(output)
    return nbformat.writes(notebook) + "\n"


def shrunk(png: bytes, width: int) -> bytes:
    """The picture in 256 colours and at most `width` pixels wide, since git keeps every version."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.thumbnail((width, 10 * width), Image.Resampling.LANCZOS)
    small = io.BytesIO()
    # Without k-means, a large area of light grey may get a tinted entry of the palette.
    reduced = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1000, dither=Image.Dither.NONE)
    reduced.save(small, "png", optimize=True)
    return small.getvalue()


def differences(new: xr.Dataset, old: xr.Dataset) -> list[str]:
    """What differs between two datasets, apart from timings, library versions and rounding."""
    found = [f"attribute {key}" for key in ("parameters", "inputs") if new.attrs[key] != old.attrs[key]]
    found += [f"{name} (in one only)" for name in sorted(map(str, set(new.variables) ^ set(old.variables)))]
    for name in (name for name in new.variables if name in old.variables):
        a, b = new.variables[name], old.variables[name]
        if (a.dims, a.shape) != (b.dims, b.shape):
            found.append(f"{name} (shape)")
        elif a.attrs.get("timing") or a.equals(b):
            continue
        elif a.dtype.kind not in "fc":
            found.append(str(name))
        elif wrong := np.count_nonzero(~np.isclose(a.values, b.values, TOLERANCE, TOLERANCE, equal_nan=True)):
            found.append(f"{name} ({wrong} of {a.size} values, by up to {float(abs(a - b).max()):.2g})")
    return found


def check(folder: Path, chosen: list[Record], root: Path = ROOT) -> bool:
    agree = True
    for name in (f"{record.name}.nc" for record in chosen if record.provenance):
        found = differences(results.load(folder / "data" / name), results.load(root / "data" / "results" / name))
        print(f"{name}: {'differs in ' + '; '.join(found) if found else 'equal to the committed dataset'}")
        agree &= not found
    return agree


def record_defaults(names: list[str]) -> None:
    """Copy the values of each notebook's parameters cell into its metadata, as the published ones."""
    for notebook in notebooks.choose(names):
        setup = Setup(**{name: parameter.default for name, parameter in notebook.parameters.items()})
        content = nbformat.reads(notebook.text, 4)
        declared, defaults = content.metadata.get(published.KEY, {}), published.Declaration().changed(setup)
        if defaults != declared.get("defaults", {}):
            content.metadata[published.KEY] = {**declared, "defaults": defaults}
            records.write_text(notebook.path, nbformat.writes(content))
            print(f"{notebook.name}: recorded {defaults}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", nargs="*", help="numbers or names; by default all that have run")
    parser.add_argument("--run", type=Path, default=ROOT / "runs" / "paper", help="the run's folder (runs/paper)")
    parser.add_argument("--check", action="store_true", help="compare the datasets, timings excepted; write nothing")
    parser.add_argument(
        "--findings",
        action="store_true",
        help="only write docs/claims.md, after judging the committed datasets of the named notebooks again",
    )
    parser.add_argument("--defaults", action="store_true", help="only record the values of the parameters cells")
    arguments = parser.parse_args()
    folder = arguments.run.resolve()
    try:
        if arguments.defaults:
            record_defaults(arguments.notebook)
            return 0
        if arguments.findings:
            judge_again(arguments.notebook)
            return 0
        chosen = publishable(folder, arguments.notebook)
        if arguments.check:
            return 0 if check(folder, chosen) else 1
        publish(folder, chosen)
    except (ValueError, OSError) as error:
        print(f"publish: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # redirected on Windows, it may lack a letter of a name
    sys.exit(main())
