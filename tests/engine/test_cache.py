import os
import subprocess
import sys

import pytest

from streamdet.engine import jit

SCRIPT = "from streamdet.engine import jit, network as n; print(n.room_needed(n.np.array([[1, 1, 0, 16]]), 1, 2, 2, 0))"


def run(cache, script=SCRIPT, **variables):
    environment = os.environ | {"STREAMDET_CACHE": str(cache)} | variables
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()


def test_an_unwritable_cache_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache", SCRIPT + "; print(jit.CACHE_FOLDER)").split() == ["64", "None"]


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
def test_a_truncated_cache_is_compiled_again_and_mended(kind, tmp_path):
    run(tmp_path)
    (entry,) = tmp_path.rglob(f"*.{kind}")
    entry.write_bytes(entry.read_bytes()[:200])
    assert run(tmp_path) == "64"
    assert run(tmp_path, SCRIPT + "; print(len(n.room_needed.stats.cache_hits))").split() == ["64", "1"]


def test_the_key_covers_the_processor_and_the_row_layout(monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMDET_CACHE", str(tmp_path))
    folders = {jit._cache_folder()}
    for processor in (("znver3", ["+avx2"]), ("haswell", ["+avx2"]), ("haswell", ["+avx2", "+bmi2"])):
        monkeypatch.setattr(jit, "target_processor", lambda processor=processor: processor)
        folders.add(jit._cache_folder())
    assert len(folders) == 4
    assert "rows.py" in {path.name for path in jit._SOURCES}
