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


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: b"X" + data[1:]]
)
def test_a_damaged_entry_is_a_miss(folder, damage):
    cache.write("entry", b"machine code")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert cache.read("entry") is None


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


def test_racing_writers_leave_whole_entries():
    versions = [bytes([byte]) * 100_000 for byte in range(20)]

    def write_and_read(data):
        cache.write("entry", data)
        return cache.read("entry")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, versions)) <= set(versions)
