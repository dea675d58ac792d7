from tokenless.suite.outage import Outage


def test_a_failure_is_told_when_it_starts_changes_or_comes_back():
    told = []
    outage = Outage(told.append)
    for message in ("down", "down", "full", "full"):
        outage.report(message)
    outage.end()
    outage.report("full")
    assert told == ["down", "full", "full"]
