"""What `save` records in the safetensors metadata, because the layouts cannot say it.

Users' files hold this for good: docs/files.md describes it, and tests/samples/ keeps a file of
each version. A change that an older reader would misread takes a new version.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

from numrpy.errors import NumrpyError
from numrpy.io.source import brief, damaged, parse_object
from numrpy.quant.formats import Fp8Block, fp8_block

__all__: list[str] = []

KEY = "numrpy"
VERSION = 1


@dataclasses.dataclass
class Record:
    fp8_blocks: dict[str, Fp8Block] = dataclasses.field(default_factory=dict)
    # Tensors that are named like part of a quantized weight, and are not.
    plain: list[str] = dataclasses.field(default_factory=list)

    def metadata(self) -> dict[str, str]:
        """transformers refuses metadata without a "format"."""
        text = json.dumps({"version": VERSION, **vars(self)}, separators=(",", ":"))
        return {"format": "pt", **({KEY: text} if self.fp8_blocks or self.plain else {})}

    def read(self, path: Path, metadata: dict[str, Any]) -> None:
        """Add what one file says."""
        if KEY not in metadata:
            return
        what = f"its {KEY!r} metadata"
        fields = parse_object(path, str(metadata[KEY]), what)
        if (version := fields.get("version")) != VERSION:
            raise damaged(
                path,
                f"has version {brief.repr(version)} of {what}, and this release reads version "
                f"{VERSION}; upgrade numrpy, or pass raw=True for the tensors as stored",
            )
        blocks, plain = fields.get("fp8_blocks", {}), fields.get("plain", [])
        is_names = isinstance(plain, list) and all(type(name) is str for name in plain)
        if not isinstance(blocks, dict) or not is_names:
            raise damaged(path, f"is damaged: {what} is {brief.repr(fields)}")
        try:
            self.fp8_blocks |= {name: fp8_block(what, block) for name, block in blocks.items()}
        except NumrpyError as error:
            raise damaged(path, f"is damaged in {error}") from None
        self.plain += plain
