"""The release archive, made around the binary of the tests, as tar, bash, groff and a new user meet it."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import expect

SCRIPTS = Path(__file__).parents[2] / "scripts"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    made = run(SCRIPTS / "package", tmp_path_factory.mktemp("dist"), os.environ["PHY_CONSOLE"])
    expect(made, 0, ".tar.gz")
    return Path(made.stdout.strip())


def test_it_plays_the_main_scenario_from_an_empty_folder_with_an_empty_home(archive):
    expect(run("sha256sum", "--check", f"{archive.name}.sha256", cwd=archive.parent), 0, "OK")
    expect(run(SCRIPTS / "try-archive", archive), 0, "home/.local/share/phy-console/runs/ph_rainbow-")


def test_its_completions_complete_and_its_manual_renders(archive, tmp_path):
    expect(run("tar", "-xzf", archive, "-C", tmp_path, "--strip-components", "1"), 0, "")
    typed = "COMP_WORDS=(phy-console estop --wo); COMP_CWORD=2"
    function = "$(complete -p phy-console | sed 's/.*-F \\([^ ]*\\).*/\\1/')"
    script = f"source share/bash-completion/completions/phy-console; {typed}; "
    script += f"{function} phy-console --wo estop; echo $COMPREPLY"
    assert run("bash", "-c", script, cwd=tmp_path).stdout == "--workspace\n"
    page = run(
        os.environ["PHY_GROFF"], "-man", "-Tascii", "-P-cbou", tmp_path / "share/man/man1/phy-console-estop.1"
    )
    expect(page, 0, "phy-console estop --workspace lab")
