from streamdet_train.reference import reference
from tests.conftest import ROOT


def test_the_command_reference_is_current():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert page == reference(), "run: python -m streamdet_train.reference docs/commands.md"
