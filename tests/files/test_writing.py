import pytest

from mmdvln.files.writing import claiming, holding, replacing, write_together


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    path = tmp_path / "a.txt"
    with replacing(path) as first, replacing(path) as second:
        first.write_text("first")
        second.write_text("second, longer")
    assert path.read_text() == "first" and list(tmp_path.iterdir()) == [path]


def test_an_error_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("new")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_claimed_file_is_kept_from_other_runs_and_from_other_programs(tmp_path):
    path = tmp_path / "a.txt"
    with pytest.raises(FileExistsError, match="already exists"), claiming(path, False) as partial:
        partial.write_text("ours")
        with pytest.raises(FileExistsError, match="another run"), claiming(path, True):
            pass
        path.write_text("theirs")
    assert path.read_text() == "theirs" and list(tmp_path.iterdir()) == [path]


def test_long_names_that_end_alike_have_locks_of_their_own(tmp_path):
    with holding([tmp_path / f"{start}{'x' * 240}" for start in "ab"]):
        assert len(list(tmp_path.iterdir())) == 2


def test_files_are_written_together_or_not_at_all(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError):
        write_together(
            dict.fromkeys([tmp_path / "a", tmp_path / "file/b", tmp_path / "c"], b""), True
        )
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
