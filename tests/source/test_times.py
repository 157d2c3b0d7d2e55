import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.errors import StreamdetError
from streamdet.source import format_time, parse_time
from streamdet.source.times import Window


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), (" 1:30 ", 90), ("01:02:03.5", 3723.5), (".5", 0.5), ("90:00", 5400), ("4s", 4), (2, 2), (1e-5, 1e-5)],
)
def test_seconds_and_timecodes_are_read(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("text", ["", "-1", "1:60", "1:60:00", "nan", "inf", "1,5", "1:2:3:4", "9" * 400, -1.0])
def test_anything_else_is_refused(text):
    with pytest.raises(StreamdetError, match="is not a time"):
        parse_time(text)


@given(st.floats(0, 1e6))
def test_a_formatted_time_reads_back(seconds):
    assert parse_time(format_time(seconds)) == pytest.approx(seconds, abs=0.0501)


@pytest.mark.parametrize("choice", [(2, 2, None), (3, 1, None), (None, None, 0), (None, None, float("nan"))])
def test_an_empty_choice_is_refused(choice):
    with pytest.raises(StreamdetError):
        Window(*choice)
