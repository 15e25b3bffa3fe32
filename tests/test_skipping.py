import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(("required", "workers"), [("", "2"), ("1", "2"), ("1", "0")])
def test_skips_for_want_of_data_are_counted_last_and_fail_ci(tmp_path, required, workers):
    tests = tmp_path / "checkout/tests"
    tests.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("conftest.py"), tests)
    lines = ["import pytest", "def test_real(real_data): pass", "def test_other(): pytest.skip()"]
    (tests / "test_two.py").write_text("\n".join(lines))
    env = {**os.environ, "MMDVLN_REQUIRE_DATA": required}
    command = [sys.executable, "-m", "pytest", "-n", workers, tests]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith("1 tests were skipped for want of data")
    assert done.returncode == bool(required)
