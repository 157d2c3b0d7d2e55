from click.testing import CliRunner

from streamdet_train.bench import soak
from tests.conftest import need_program
from tests.pipeline.scenes import film


def test_the_soak_finds_open_files_flat(tmp_path):
    need_program("ffmpeg")
    result = CliRunner().invoke(soak.command, [str(film(tmp_path / "in.mp4", 100)), "--frames", "1000"])
    rows = [line.strip("| ").split(" | ") for line in result.stdout.splitlines()[2:]]
    assert [int(row[0]) for row in rows] == list(range(100, 1001, 100))
    assert int(rows[-1][1]) > 30 and rows[-1][3] == rows[-2][3]
