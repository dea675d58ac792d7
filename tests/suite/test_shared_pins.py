from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from support.conversations import Chat, rewriting, suite_log
from tokenless.context.pins import Pin
from tokenless.rewriting.pins import Conversation, Pins
from tokenless.rewriting.postgres import PostgresTables


def test_racing_replicas_with_other_settings_send_the_same_bytes(tmp_path, postgres_url):
    with (
        rewriting(tmp_path / "a", postgres_url=postgres_url) as one,
        rewriting(tmp_path / "b", postgres_url=postgres_url, env={"TOKENLESS_LOSSLESS": "1"}) as other,
        ThreadPoolExecutor() as pool,
    ):
        for turn in range(4):
            chat = Chat(session=f"race-{turn}").ran(suite_log())
            assert len(set(pool.map(lambda replica, chat=chat: chat.send(replica).body, [one, other] * 2))) == 1
        [view] = Chat().ran(suite_log()).results(one)
        assert Chat(session="fork").ran(suite_log()).ran("ok").results(other)[0] != suite_log()
        assert Chat().ran(suite_log()).ran("ok").results(other) == [view, "ok"]
        assert one.warnings == other.warnings == []


def test_shared_pins_hold_any_text_and_expire_with_disuse(postgres_url):
    now, used, idle = [0], Conversation("a", "a"), Conversation("b", "b")
    with closing(Pins(PostgresTables(postgres_url), 1_000, 2**20, lambda: now[0])) as pins:
        pin = Pin("nul \0 é", ("x", "y"))
        assert pins.add(used, {"k": pin}) == pins.add(idle, {"k": pin}) == {}
        assert pins.add(used, {"k": Pin("late")}) == {"k": pin}
        now[0] = 2_000
        pins.renew(used)
        assert (pins.load(used).pins, pins.load(idle).pins) == ({"k": pin}, {})
