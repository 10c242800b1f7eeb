from core.plugin import LifecycleHooks
from core.sessions.turns import Turns


async def test_a_check_that_fails_is_logged_and_the_others_still_run(world, monkeypatch, caplog):
    checked = []

    def faulty(_turns, tx):
        tx.connection().exec_driver_sql("SELECT * FROM nowhere")

    monkeypatch.setattr(Turns, "check_workers", faulty)
    monkeypatch.setattr(LifecycleHooks, "check", lambda hooks, _tx: checked.append(hooks))
    await world.start()
    assert checked
    assert "Could not deal with" in caplog.text and "nowhere" in caplog.text
