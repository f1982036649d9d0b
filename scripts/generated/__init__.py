"""The pages that are written from the code. `scripts/generate` writes them, and a test fails if one is stale."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
MARK = "<!-- Written by scripts/generate. -->"
