import pytest

from mock_embeddings import MockEmbeddings


@pytest.fixture
def endpoint(waking):
    with MockEmbeddings() as server:
        yield server


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["width-8", "--endpoint", "URL"], "answered 401"),
        (["width-8", "--endpoint", "URL", "--key", "env:ABSENT"], "env:ABSENT is not set"),
        (["width-8", "--endpoint", "URL", "--key", "sk-typed-by-mistake"], "never the key itself"),
        (["width-8", "--endpoint", "nowhere"], "http or https"),
        (["./absent"], "not a folder"),
        (["src"], "neither model.onnx"),
    ],
)
def test_a_model_that_does_not_work_is_refused_and_nothing_is_switched_on(
    project, endpoint, home, arguments, said
):
    refusal = project.refusal("model", "install", *(endpoint.url if a == "URL" else a for a in arguments))
    assert said in refusal and "sk-typed" not in refusal
    assert not [file for file in home.rglob("*") if file.is_file()]
