"""The pages that `scripts/generate` writes from the code. A test fails if one is stale."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
MARK = "<!-- Written by scripts/generate. -->"
