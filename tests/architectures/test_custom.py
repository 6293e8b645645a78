from pbcurl.architectures.build import build_model
from pbcurl.architectures.custom import Custom
from tests.own_code import write_fixture  # noqa: F401


def test_a_target_may_be_a_class(write):
    architecture = Custom(_target_="mine.Net", arguments={"width": 3})
    assert build_model(architecture, (8,), 6).linear.kernel.shape == (8, 3)
