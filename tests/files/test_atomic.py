import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpuclust.errors import InputError
from gpuclust.files.atomic import replacing


def write(path, text, then_raise=None):
    with replacing(path) as temporary:
        temporary.write_text(text)
        if then_raise:
            raise then_raise


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    return path


def test_the_old_file_is_whole_until_the_block_ends(old):
    with replacing(old) as temporary:
        temporary.write_text("new")
        assert (old.read_text(), temporary.suffix) == ("old", ".csv")
    assert old.read_text() == "new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_leaves_the_old_file_and_nothing_else(old, failure):
    with pytest.raises(type(failure)):
        write(old, "half", failure)
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_a_failed_write_names_the_users_path(old):
    with pytest.raises(OSError, match=r"out\.csv"):
        write(old, "half", OSError(errno.ENOSPC, "No space left on device"))


def test_permissions_are_kept_and_never_wider_meanwhile(old):
    old.chmod(0o640)
    with replacing(old) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) & ~0o640 == 0
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_new_file_gets_the_usual_permissions(old):
    write(old.with_name("new.csv"), "new")
    assert old.with_name("new.csv").stat().st_mode == old.stat().st_mode


def test_a_symbolic_link_is_written_through(old):
    link = old.with_name("link.csv")
    link.symlink_to(old)
    write(link, "new")
    assert link.is_symlink()
    assert old.read_text() == "new"


def test_a_pipe_gets_the_content_and_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_text)
        write(pipe, "new")
        assert received.result(10) == "new"
    assert pipe.is_fifo()


def test_an_open_descriptor_is_appended_to(old):
    with old.open("a") as opened:
        write(f"/dev/fd/{opened.fileno()}", " and new")
    assert old.read_text() == "old and new"


def test_unwritable_places_are_named(old):
    with pytest.raises(InputError, match="is a folder"):
        write(old.parent, "new")
    with pytest.raises(InputError, match="absent does not exist"):
        write(old.parent / "absent" / "out.csv", "new")


def test_a_read_only_file_is_not_replaced(old):
    old.chmod(0o444)
    if os.access(old, os.W_OK):  # root may write anything
        write(old, "new")
        assert stat.S_IMODE(old.stat().st_mode) == 0o444
    else:
        with pytest.raises(InputError, match="read-only"):
            write(old, "new")
        assert old.read_text() == "old"
