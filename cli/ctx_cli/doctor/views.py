"""The text output of `ctx doctor`."""

from typing import Any

from ctx_cli.text_layout import blocks, counted, section


def diagnosis(result: Any) -> str:
    def listed(level: str) -> list[str]:
        return [f"{f['message']}\nRemedy: {f['remedy']}" for f in result["findings"] if f["level"] == level]

    verdict = "Healthy" if result["healthy"] else "Not healthy"
    warned = f", with {counted(len(warnings), 'warning')}" if (warnings := listed("warning")) else ""
    passed = sum(check.endswith(": ok") for check in result["checks"])
    return blocks(
        section("Repaired", result["repairs"]),
        section("Problems", listed("problem")),
        section("Warnings", warnings),
        f"{verdict}: {passed} of {len(result['checks'])} checks pass{warned}.",
    )
