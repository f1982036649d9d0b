"""An outside edit that lands just after ctx has written a file is not taken for ctx's own."""

import os
from pathlib import Path

import pytest

from memory_calls import remember


@pytest.mark.parametrize("ending", ["knowledge.json", ".md"])
def test_an_edit_right_after_a_file_is_replaced_is_imported(project, monkeypatch, ending):
    if ending == ".md":
        project.ctx("mirror", "enable")
    replace, edited = os.replace, []

    def replace_then_edit(source, target):
        replace(source, target)
        if target.endswith(ending) and not edited and "five days" in (text := Path(target).read_text()):
            edited.append(Path(target).write_text(text.replace("five days", "eleven days")))

    monkeypatch.setattr(os, "replace", replace_then_edit)
    remember(project, "Refunds take five days")
    assert edited
    remember(project, "Invoices are numbered by year")
    statements = [memory["statement"] for memory in project.call("memory.list", kind="knowledge", all=True)]
    assert "Refunds take eleven days" in statements
