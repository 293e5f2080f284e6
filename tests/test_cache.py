import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tailrace import cache

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("data", [b"", b"code"])
def test_reads_back_the_last_write(data):
    assert cache.read("entry") is None
    cache.write("entry", b"older")
    cache.write("entry", data)
    assert cache.read("entry") == data


def test_every_cut_and_every_flipped_bit_is_a_miss(folder):
    cache.write("entry", b"machine code")
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    number, size = int.from_bytes(whole), len(whole)
    flipped = [(number ^ 1 << bit).to_bytes(size) for bit in range(8 * size)]
    for damaged in [*flipped, *(whole[:n] for n in range(size)), bytes(size), whole + b"\0"]:
        file.write_bytes(damaged)
        assert (cache.read("entry"), cache.view("entry")) == (None, None)


def test_a_released_entry_can_still_be_read(folder):
    cache.write("entry", b"digits" * 10_000)
    part = cache.view("entry")[6:]
    cache.release(part)
    assert part == b"digits" * 9_999


def test_one_entry_cannot_stand_in_for_another(folder):
    cache.write("one", b"machine code")
    (folder / f"one{cache.SUFFIX}").rename(folder / f"two{cache.SUFFIX}")
    assert cache.read("two") is None


@posix_only
def test_the_folder_and_its_entries_are_private(folder):
    cache.write("entry", b"code")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())] == [
        0o700,
        0o600,
    ]


@posix_only
@pytest.mark.parametrize("exposed", [".", f"entry{cache.SUFFIX}"])
def test_what_others_can_write_is_not_trusted(folder, exposed):
    cache.write("entry", b"code")
    (folder / exposed).chmod(0o777)
    assert cache.read("entry") is None


@posix_only
def test_what_another_user_owns_is_neither_read_nor_written(folder, monkeypatch):
    cache.write("entry", b"code")
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    cache.write("other", b"code")
    assert cache.read("entry") is None
    assert [path.stem for path in folder.iterdir()] == ["entry"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_another_user_s_entry_in_our_folder_is_not_trusted(folder):
    cache.write("entry", b"code")
    os.chown(folder / f"entry{cache.SUFFIX}", 1, 1)
    assert cache.read("entry") is None


@posix_only
@pytest.mark.parametrize("kind", ["pipe", "link", "folder"])
def test_only_an_ordinary_file_is_an_entry(folder, kind):
    cache.write("entry", b"code")
    moved = (path := folder / f"entry{cache.SUFFIX}").rename(folder / "moved")
    {"pipe": os.mkfifo, "link": lambda x: x.symlink_to(moved), "folder": os.mkdir}[kind](path)
    assert cache.read("entry") is None


def test_a_user_without_a_home_has_no_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TAILRACE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    cache.write("entry", b"code")
    assert (cache.read("entry"), list(tmp_path.iterdir())) == (None, [])


def test_a_read_only_disk_still_serves(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    cache.write("entry", b"old")
    for name in ("mkdir", "remove", "replace", "utime"):
        monkeypatch.setattr(os, name, refuse)
    cache.write("entry", b"new")
    assert cache.read("entry") == b"old"


def test_an_unusable_folder_is_no_error(folder):
    folder.write_text("a file in the way")
    cache.write("entry", b"code")
    assert cache.read("entry") is None


def test_the_least_recently_used_go_first_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 250)
    for age, name in enumerate(["used", "unused"]):
        cache.write(name, bytes(100))
        os.utime(folder / f"{name}{cache.SUFFIX}", (age, age))
    (folder / "notes.txt").write_bytes(bytes(1000))
    cache.read("used")
    cache.write("new", bytes(100))
    assert sorted(path.stem for path in folder.iterdir()) == ["new", "notes", "used"]


def test_entries_are_few_and_a_killed_writer_s_draft_goes_too(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    cache.write("first", b"code")
    for age, name in enumerate([f"dead{cache.SUFFIX}.draft-{'0' * 16}", f"old{cache.SUFFIX}"]):
        (folder / name).touch()
        os.utime(folder / name, (age, age))
    (stuck := folder / f"stuck{cache.SUFFIX}").mkdir()
    os.utime(stuck, (9, 9))
    cache.write("second", b"code")
    assert sorted(path.stem for path in folder.iterdir()) == ["first", "second", "stuck"]


def test_racing_writers_leave_whole_entries():
    versions = [bytes([byte]) * 100_000 for byte in range(20)]

    def write_and_read(data):
        cache.write("entry", data)
        return cache.read("entry")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, versions)) <= set(versions)
