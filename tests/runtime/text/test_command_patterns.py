import pytest

from ctx_runtime.text.command_patterns import runs
from ctx_runtime.text.named_commands import named_commands
from ctx_runtime.text.shell_syntax import simple_commands

FORCED = "git push --force"


@pytest.mark.parametrize(
    "script",
    [
        "git push origin main --force",
        "make test && git push --force",
        "false || git push --force; echo done",
        "yes | git push --force 2>&1 | tail -3",
        "git push 2>/dev/null --force",
        "GIT_TRACE=1 HOME='/a b' git push --force",
        "sudo -E -u deploy env A=1 timeout -s KILL 30 /usr/bin/git -C app push --force",
        "(cd app; git push --force)",
        'echo "pushed: $(git push --force)"',
        "bash -lc 'cd app && git push --force'",
        "sh <<EOF\ngit push --force\nEOF",
        "bash <<< 'git push --force'",
        "eval 'git push --force'",
        "for r in a b; do git push $r --force; done",
        "git remote | xargs -n 1 git push --force",
        "find . -name .git -execdir git push --force \\;",
        "git \"push\" \\\n  '--force'",
        "cat > notes <<'EOF'\nit's\nEOF\ngit push --force",
        "git push --force; if then",
    ],
)
def test_a_command_is_found_wherever_the_shell_would_run_it(script):
    assert runs(simple_commands(script), FORCED)


@pytest.mark.parametrize(
    "script",
    [
        "git push",
        "git push --force-with-lease",
        "git stash push --force",
        "git push && git fetch --force",
        'git commit -m "never git push --force"',
        "echo 'a && git push --force'",
        "echo '$(git push --force)'",
        "echo git push --force",
        "ls # git push --force",
        "cat > notes <<EOF\ngit push --force\nEOF",
        "git commit -m \"$(cat <<'EOF'\nDon't\ngit push --force\nEOF\n)\"",
        "command -v git push --force",
        "",
    ],
)
def test_a_command_that_is_only_mentioned_or_differs_is_not_found(script):
    assert not runs(simple_commands(script), FORCED)


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("rm -rf", "rm -f -v -r build", "rm -r build"),
        ("export AWS_PROFILE=prod*", "export A=1 AWS_PROFILE='prod-1'; ls", "export AWS_PROFILE=dev"),
        ("curl | sh", "curl -L x | sudo sh", "curl x | jq ."),
        ("CI=1 npm test", "env CI=1 npm test", "npm test"),
        ("sudo pip install", "sudo -H pip install a", "pip install a"),
        ("pytest --pdb", "uv run python -m pytest --pdb", "uv run mypy --pdb"),
        (
            "kubectl delete --context=prod*",
            "kubectl delete pod --context prod-1",
            "kubectl delete --context=dev",
        ),
        ("./deploy.sh prod", "scripts/deploy.sh prod", "cat deploy.sh prod"),
    ],
)
def test_a_pattern_needs_its_options_variables_and_words(pattern, yes, no):
    assert runs(simple_commands(yes), pattern)
    assert not runs(simple_commands(no), pattern)


@pytest.mark.parametrize(
    ("attempt", "named", "other"),
    [
        ("Running `npm audit fix --force` to clear the warnings", "npm audit fix --force", "npm audit fix"),
        ("npm install --legacy-peer-deps", "npm install a --legacy-peer-deps", "npm install"),
        ("Tried pip install psycopg2 without the headers.", "pip install psycopg2", "pip install flask"),
        ("Fixing the lock with cargo update, twice", "cargo update -v", "cargo build"),
        ("Ran tox on this machine", "tox -e py", "cat tox.ini"),
        ("Upgrading `pytest` and running go test ./... locally", "go test ./...", "pytest"),
        ("./reset.sh against staging", "./reset.sh", "ls"),
        ("运行 `make migrate` 来修复", "make migrate", "make"),
        ("pytest hangs when mocks make time stand still; `make -j8` too", "make -j8", "pytest; make time"),
    ],
)
def test_a_sentence_names_the_command_that_was_run_and_no_other(attempt, named, other):
    def is_named(script):
        return any(runs(simple_commands(script), pattern) for _, pattern in named_commands(attempt))

    assert is_named(named) and not is_named(other)


@pytest.mark.parametrize(
    ("script", "masked"),
    [
        ("make && cat log 2>&1 | tail", ["cat"]),
        ("(make && cat log) | tail", ["make", "cat"]),
        ("make && ls; pwd # done\n", ["make", "ls"]),
        ("sudo bash -c 'make && ls' || true", ["make", "ls"]),
        ("python - <<EOF | tail\nprint(1)\nEOF", ["python"]),
        ("python - <<EOF && make\nprint(1)\nEOF", []),
        ("echo $(make)", ["make"]),
    ],
)
def test_a_failure_is_masked_unless_it_becomes_the_exit_status(script, masked):
    run = [command for command in simple_commands(script) if not command.is_wrapper]
    assert [command.program for command in run if command.is_masked] == masked


def test_any_character_may_be_in_a_word():
    words = ("内容.txt", "café", *(f"{{{chr(code)}" for code in range(0x10000, 0x110000, 0x1000)))
    assert [simple_commands(f"rm {word}")[0].words for word in words] == [("rm", word) for word in words]
