import pytest
from consistency_runner import SQUARE


@pytest.fixture(scope="session")
def head_meeting(random_meeting):
    return random_meeting(50, 4, seed=2)


@pytest.fixture(scope="session")
def square_meeting(random_meeting):
    return random_meeting(50, 4, seed=3, spread_deg=300, microphones=SQUARE)


@pytest.fixture(params=["head_meeting", "square_meeting"])
def any_meeting(request):
    return request.getfixturevalue(request.param)
