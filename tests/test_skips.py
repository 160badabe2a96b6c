import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import write

TESTS = Path(__file__).parent


@pytest.mark.parametrize(
    ("skipping", "options", "code"),
    [
        ("def test(): pytest.skip('absent')", [], 0),
        ("def test(): pytest.skip('absent')", ["--no-skips"], 1),
        ("pytest.importorskip('absent')", ["--no-skips", "-n", "1"], 1),  # as `make test` runs
    ],
)
def test_a_skip_gives_its_reason_and_fails_only_where_none_is_allowed(skipping, options, code):
    write("a/tests/test_passes.py", "def test(): pass")
    write("a/tests/test_skips.py", f"import pytest\n{skipping}")
    shutil.copy(TESTS / "conftest.py", "a/tests")
    shutil.copy(TESTS / "support" / "__init__.py", "a/tests/support.py")
    shutil.copy(TESTS.parent / "pyproject.toml", "a")
    command = [sys.executable, "-m", "pytest", "-o", "addopts=-ra", *options]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        done = subprocess.run(command, cwd="a", capture_output=True, text=True)
    assert (done.returncode, "absent" in done.stdout) == (code, True), done.stdout + done.stderr
