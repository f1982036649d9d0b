from generated import agents, manual

for path, text in (manual.pages() | agents.pages()).items():
    path.write_text(text, encoding="utf-8", newline="\n")
