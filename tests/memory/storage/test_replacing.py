import stat

import pytest

from remembot_memory.storage.copying import replacing


def test_a_file_is_replaced_only_once_the_new_one_is_whole_and_is_then_private(tmp_path):
    (place := tmp_path / "notes").write_text("old")
    with replacing(place) as draft:
        draft.write_text("new")
        assert place.read_text() == "old"
    assert (place.read_text(), stat.S_IMODE(place.stat().st_mode)) == ("new", 0o600)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (place := tmp_path / "notes").write_text("old")
    with pytest.raises(UnicodeError), replacing(place) as draft:
        draft.write_text("né", encoding="ascii")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes": "old"}
