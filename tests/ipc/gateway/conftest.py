import pytest

from ctx_runtime.store.home import register_project
from gateways import running_gateway


@pytest.fixture
def shop(served):
    register_project(str(served.root))
    return served


@pytest.fixture
def gateway(scratch):
    with running_gateway() as running:
        yield running
