import os

from neuse_scorer.cache import DiskCache


def test_the_least_recently_used_go_first_and_the_file_stays_within_its_bound(tmp_path):
    cache = DiskCache(tmp_path / "cache", 1_000_000)
    for number in range(40):
        cache.put({("entry", number): os.urandom(100_000)})
        assert cache.get([("entry", 0)]) != [None]
    kept = [number for number in range(40) if cache.get([("entry", number)]) != [None]]
    cache.close()
    assert kept == [0, *range(32, 40)]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1_000_000


def test_entries_outlast_the_process_and_a_damaged_file_is_replaced(tmp_path):
    path = tmp_path / "cache"
    path.write_bytes(b"not a database" * 1000)
    cache = DiskCache(path, 1_000_000)
    assert cache.get([("a",)]) == [None]
    cache.put({("a",): b"1"})
    cache.close()
    assert DiskCache(path, 1_000_000).get([("a",), ("b",)]) == [b"1", None]


def test_a_cache_that_cannot_be_written_only_misses(tmp_path):
    (tmp_path / "file").touch()
    cache = DiskCache(tmp_path / "file" / "cache", 1_000_000)
    cache.put({("a",): b"1"})
    assert cache.get([("a",)]) == [None]
