import pytest

from tokenless.database import Database


def test_a_reader_s_closed_pipe_is_not_blamed_on_the_store(tmp_path):
    with pytest.raises(BrokenPipeError), Database(tmp_path / "any.db", [], 1).connection():
        raise BrokenPipeError
