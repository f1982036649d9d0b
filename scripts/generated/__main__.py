from pathlib import Path

from generated import agents, hosts, manual, naming


def pages() -> dict[Path, str]:
    return manual.pages() | agents.pages() | hosts.pages() | naming.pages()


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
