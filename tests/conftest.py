import pytest


@pytest.fixture
def machine(monkeypatch):
    # Imported late, so that the generator's tests run with nothing generated or built.
    from support.fake_machine import FakeMachine

    return FakeMachine(monkeypatch)
