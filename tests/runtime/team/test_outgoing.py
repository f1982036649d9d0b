from ctx_runtime.model.library import Document
from ctx_runtime.team.outgoing import differences
from projects import opened


def test_a_document_is_not_read_again_for_each_of_its_passages(project):
    text = "".join(f"# Part {number}\n\n{f'Step {number} of the manual. ' * 20}\n\n" for number in range(40))
    project.ctx("kb", "import", "--source", "manual", "--create-source", "--stdin", stdin=text)
    with opened(project) as store:
        [document], statements = store.index.records(Document), []
        store.index.db.set_trace_callback(statements.append)
        changes = list(differences(store.index, None))
    assert len(changes) > 40 and 0 < sum(f"'{document.key}'" in each for each in statements) < 10
