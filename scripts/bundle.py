"""The build hook that puts the notebooks, without outputs, and their rules, data and verdicts into a distribution."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = "revcomp/_bundled"
VERDICTS = "data/results/claims.json"  # a report shows them beside its previews


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # it reads the checkout's own folders
            return
        root, wheel = Path(self.root), self.target_name == "wheel"
        include = build_data["force_include"]
        for source in sorted(root.glob("notebooks/[0-9]*.ipynb")):
            copy = Path(self.scratch.name, source.name)
            copy.write_text(without_outputs(source.read_text("utf-8")), "utf-8")
            include[str(copy)] = f"{BUNDLED}/notebooks/{source.name}" if wheel else f"notebooks/{source.name}"
        for rules in root.glob("notebooks/claims/[!.]*.*"):
            target = f"notebooks/claims/{rules.name}"
            include[str(rules)] = f"{BUNDLED}/{target}" if wheel else target
        include[str(root / VERDICTS)] = f"{BUNDLED}/{VERDICTS}" if wheel else VERDICTS
        if wheel:
            include |= {str(p): f"{BUNDLED}/data/{p.name}" for p in root.glob("data/[!.]*") if p.name != "results"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def without_outputs(text: str) -> str:
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
