"""What every `Stash` does."""

import pytest

from tokenless.errors import NotStashedError, StoreError

DAY = 86_400


class Clock:
    now = 1_700_000_000

    def __call__(self):
        return self.now


class StashContract:
    """Needs the fixtures `clock`, and `stash`, which keeps 100 bytes for 7 days."""

    def test_fault_11_use_renews_an_entry_and_expiry_is_named(self, stash, clock):
        stash.put({"a": b"text"})
        for _ in range(3):
            clock.now += 6 * DAY
            assert stash.get("a") == b"text"
        clock.now += 8 * DAY
        with pytest.raises(NotStashedError, match="expired on 2023-12-09"):
            stash.get("a")
        with pytest.raises(NotStashedError, match="never stored"):
            stash.get("b")

    def test_a_full_stash_refuses_and_evicts_nothing(self, stash, clock):
        stash.put({"a": b"x" * 60})
        with pytest.raises(StoreError, match="full"):
            stash.put({"b": b"y" * 30, "c": b"z" * 30})
        assert stash.put({"a": b"x" * 60}) == 1
        clock.now += 8 * DAY
        assert stash.put({"b": b"y" * 30, "c": b"z" * 30}) == 2

    def test_any_bytes_come_back_exactly(self, stash):
        texts = {"a": b"\0\xff\\x00'\r\n", "b": b""}
        assert stash.put(texts) == 2
        assert {key: stash.get(key) for key in texts} == texts

    def test_a_refused_put_stores_none_of_its_texts(self, stash):
        with pytest.raises(StoreError, match="full"):
            stash.put({"a": b"x", "b": b"y" * 100})
        with pytest.raises(NotStashedError, match="never stored"):
            stash.get("a")
        assert stash.put({"b": b"y" * 100}) == 1

    def test_a_look_without_renewal_lets_an_entry_expire(self, stash, clock):
        stash.put({"a": b"text"})
        clock.now += 6 * DAY
        assert stash.get("a", renew=False) == b"text"
        clock.now += 2 * DAY
        with pytest.raises(NotStashedError, match="expired"):
            stash.get("a")

    def test_an_expired_text_can_be_stored_again(self, stash, clock):
        for _ in range(3):
            assert stash.put({"a": b"x" * 100}) == 1
            assert stash.get("a") == b"x" * 100
            clock.now += 8 * DAY
            stash.put({"b": b""})
            clock.now += 8 * DAY

    def test_clear_forgets_every_text_and_frees_its_room(self, stash):
        stash.put({"a": b"x" * 100})
        stash.clear()
        with pytest.raises(NotStashedError):
            stash.get("a")
        assert stash.put({"b": b"y" * 100}) == 1
