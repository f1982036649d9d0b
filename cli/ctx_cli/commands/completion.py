import asyncclick as click
from asyncclick.shell_completion import get_completion_class

from ctx_cli.declare import COMPLETING, OPERATE, Styled
from ctx_cli.output import write


def _run(shell: str) -> None:
    completion = get_completion_class(shell)
    assert completion is not None
    root = click.get_current_context().find_root().command
    write(completion(root, {}, "ctx", COMPLETING).source())


command = Styled(
    "completion",
    callback=_run,
    help="Print the script that completes commands and flags in a shell.",
    example='eval "$(ctx completion bash)"',
    section=OPERATE,
    params=[click.Argument(["shell"], type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))],
)
