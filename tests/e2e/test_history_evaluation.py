import json
import re

from evaluation import history
from transcripts import claude_lines, write_lines

REQUESTS = {
    "hooks": "Stripe webhooks are rejected with a signature mismatch",
    "kafka": "Rotate the Kafka broker certificates in staging",
}


def test_searches_and_prompts_are_counted_by_conversation(tmp_path, capsys):
    for name, request in REQUESTS.items():
        lines = claude_lines(f"session-{name}", [("user", request), ("assistant", "That is done.")])
        write_lines(tmp_path / "transcripts" / f"{name}.jsonl", lines)
    queries = [
        {"kind": "title", "text": "Stripe webhook signature mismatch", "relevant": ["hooks"]},
        {"kind": "title", "text": "Rotate Kafka broker certificates", "relevant": ["hooks"]},
        {"kind": "none-chat", "text": "Make the sidebar collapse", "relevant": []},
    ]
    (labelled := tmp_path / "set.json").write_text(json.dumps({"memories": [], "queries": queries}))
    history.main([str(labelled), str(tmp_path / "transcripts")])
    [row] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("all")]
    assert re.findall(r"\d+%", row) == ["50%", "50%", "100%", "50%"]
