"""A manifest appears only beside whole, plain files of the attempt's own."""

import os
import re
import subprocess

import pytest

from harness import ROOT
from harness.mounts import with_own_mounts
from harness.runner import WRITE, Attempt

SHA256_OF_2_GIB_OF_ZEROS = "a7c744c13cc101ed66c29f672f92455547889cc586ce6d44fe76ae824958ea51"
IN_FOLDER = 'mkdir "$TASKWORKER_OUTPUT"; cd "$TASKWORKER_OUTPUT"; printf 1 >first'


@pytest.fixture
def outside(tmp_path):
    """A folder beside the volume, which must be left as it is."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "output").write_text("secret")
    (folder / "output").chmod(0o600)
    yield folder
    found = [(each.name, each.stat().st_mode & 0o777) for each in folder.iterdir()]
    assert found == [("output", 0o600)]
    assert (folder / "output").read_text() == "secret"


def on_small_volume(attempt, script, first=":", then=":"):
    """Runs it on a 1 MiB tmpfs that only it can see, between `first` and `then` in that volume."""
    mount = f"mount -t tmpfs -o size=1m tmpfs {attempt.volume}; cd {attempt.volume}"
    around = f'{mount}; {first}; code=0; "$@" || code=$?; {then}; exit $code'
    return attempt.run(script, under=with_own_mounts(around))


def test_the_output_is_hashed_and_reported(attempt):
    content = os.urandom(3 * 2**20 + 1)
    attempt.folder.parent.mkdir(parents=True)
    (attempt.folder.parent / "input").write_bytes(content)

    assert attempt.run('cp "$TASKWORKER_INPUT" "$TASKWORKER_OUTPUT"').returncode == 0

    assert attempt.report == attempt.manifest == attempt.manifest_for(content)
    assert (attempt.volume / attempt.report["path"]).read_bytes() == content


def test_a_folder_has_the_digest_that_the_docs_give(attempt):
    [documented] = re.findall(r"^find .*", (ROOT / "docs/staging.md").read_text(), re.MULTILINE)
    # Their order as names differs from their order as paths.
    files = "mkdir -p a/b empty; printf 22 >a/b/c; printf 333 >a.b; : >a0; printf 4444 >'é \n-'"

    attempt.run(f"{IN_FOLDER}; {files}")

    printed = subprocess.check_output(["sh", "-c", documented], cwd=attempt.folder / "output")
    assert (attempt.report["size"], attempt.report["sha256"]) == (10, printed.split()[0].decode())
    assert attempt.report == attempt.manifest


def test_2_gib_need_under_32_mib(attempt):
    # What is resident can never exceed the address space.
    limit = ["prlimit", f"--as={32 * 2**20}"]

    attempt.run('truncate -s 2G "$TASKWORKER_OUTPUT"', under=limit)

    assert (attempt.report["size"], attempt.report["sha256"]) == (2**31, SHA256_OF_2_GIB_OF_ZEROS)


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (":", "NoOutput"),
        (': >"$TASKWORKER_OUTPUT"', "NoOutput"),
        ('mkdir "$TASKWORKER_OUTPUT"', "NoOutput"),
        (f"{IN_FOLDER}; ln -s OUTSIDE/output link", "InvalidOutput"),
        (f"{IN_FOLDER}; ln -s OUTSIDE link", "InvalidOutput"),
        (f"{IN_FOLDER}; ln OUTSIDE/output link", "InvalidOutput"),
        (f"{IN_FOLDER}; mkfifo pipe", "InvalidOutput"),
        (f"{IN_FOLDER}; mkdir -p {'deep/' * 33}", "InvalidOutput"),
        ('mkfifo "$TASKWORKER_OUTPUT"', "InvalidOutput"),
        ('ln -s OUTSIDE/output "$TASKWORKER_OUTPUT"', "InvalidOutput"),
        ('ln -s OUTSIDE "$TASKWORKER_OUTPUT"', "InvalidOutput"),
        ('ln -s nowhere "$TASKWORKER_OUTPUT"', "InvalidOutput"),
        ('ln OUTSIDE/output "$TASKWORKER_OUTPUT"', "InvalidOutput"),
    ],
)
def test_exit_0_without_a_plain_file_stages_nothing(attempt, outside, script, error):
    ended = attempt.run(script.replace("OUTSIDE", str(outside)))

    assert (ended.returncode, attempt.error, attempt.manifest) == (0, error, None)
    assert "$TASKWORKER_OUTPUT" in ended.stderr


FOLDERS = ["", "/tasks", "/tasks/task", "/tasks/task/task-1", "/owners", "/owners/key"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_link_in_place_of_a_folder_runs_nothing(volume, outside, folder):
    link = volume / f"taskworker-v1{folder}"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(outside)
    attempt = Attempt(volume, owner="key")

    ended = attempt.run("echo ran")

    assert (ended.returncode, ended.stdout, attempt.error) == (125, "", "NotAFolder")


@pytest.mark.parametrize("ending", [0, 1])
@pytest.mark.parametrize("folder", [*FOLDERS, "/owners/key/1-task"])
def test_a_link_that_the_command_puts_there_is_not_followed(volume, tmp_path, folder, ending):
    attempt = Attempt(volume, owner="key")
    link, moved = volume / f"taskworker-v1{folder}", tmp_path / "moved"
    swap = f"mv {link} {moved}; ln -s {moved} {link}; find {moved}"

    ended = attempt.run(f'{WRITE}; echo 1 >"$TASKWORKER_STATE_OUT"; {swap}; exit {ending}')

    assert attempt.error == (None if ending else "NotAFolder")
    assert attempt.manifest is None
    assert subprocess.check_output(["find", moved], text=True) == ended.stdout


@pytest.mark.parametrize("name", ["manifest.json", "manifest.json.draft"])
def test_a_link_in_place_of_the_manifest_is_replaced(attempt, outside, name):
    attempt.run(f"{WRITE}; ln -s {outside}/output {attempt.folder}/{name}")

    assert attempt.manifest == attempt.manifest_for(b"weights")


def test_a_linked_manifest_is_not_reported(attempt, outside):
    attempt.folder.mkdir(parents=True)
    (attempt.folder / "manifest.json").symlink_to(outside / "output")

    assert attempt.run("echo ran").returncode == 125
    assert attempt.error == "VolumeError"


def test_a_copy_of_the_state_that_found_no_room_is_removed(volume):
    state = "taskworker-v1/owners/key/1-first"
    fill = f"mkdir -p {state}; touch {state}/committed; head -c 700000 /dev/zero >{state}/state"
    attempt = Attempt(volume, owner="key")

    ended = on_small_volume(attempt, WRITE, first=fill, then="find . -name previous")

    assert (attempt.error, ended.stdout) == ("VolumeFull", "")


def test_a_report_that_cannot_be_written_keeps_the_exit_code(attempt):
    attempt.report_file.mkdir()

    ended = attempt.run(WRITE)

    assert ended.returncode == 0
    assert str(attempt.report_file) in ended.stderr


def test_a_small_volume_with_room_is_enough(attempt):
    on_small_volume(attempt, WRITE)

    assert attempt.report == attempt.manifest_for(b"weights")


@pytest.mark.parametrize("target", ["$TASKWORKER_OUTPUT", "$TASKWORKER_STATE_OUT"])
def test_a_write_cut_short_by_a_full_volume_is_no_result_and_frees_its_room(volume, target):
    attempt = Attempt(volume, owner="key")
    careless = f'{WRITE}; head -c 2000000 /dev/zero >"{target}" || true'

    ended = on_small_volume(attempt, careless, then="find . -type f")

    assert (ended.returncode, attempt.error, ended.stdout) == (0, "VolumeFull", "")


def test_a_volume_that_cannot_be_written(attempt):
    read_only = with_own_mounts(f'mount -t tmpfs -o ro tmpfs {attempt.volume}; exec "$@"')

    ended = attempt.run("echo ran", under=read_only)

    assert (ended.returncode, ended.stdout, attempt.error) == (125, "", "VolumeNotWritable")
    assert str(attempt.volume) in ended.stderr


@pytest.mark.parametrize("mode", [0o2770, 0o777, 0o700], ids=oct)
def test_what_is_staged_is_as_open_as_the_volume_whatever_the_umask(volume, mode):
    volume.chmod(mode)
    state = 'mkdir -p "$TASKWORKER_STATE_OUT/deep"; echo 1 >"$TASKWORKER_STATE_OUT/deep/file"'

    Attempt(volume, owner="key").run(f"{WRITE}; {state}", umask=0o077)
    Attempt(volume, "folder").run(f"{IN_FOLDER}; mkdir deep; echo 1 >deep/file", umask=0o077)

    modes = {path: path.stat().st_mode & 0o7777 for path in volume.rglob("*")}
    assert {each for path, each in modes.items() if path.is_dir()} == {mode}
    assert {each for path, each in modes.items() if path.is_file()} == {mode & 0o644}
