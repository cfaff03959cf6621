"""The page shows a stream beside its signals and its group."""

from tests.daemon.test_web import Site

MONITORS = {"m": {"topic": "s/+", "unit": "°C", "peers": True, "given": {"topic": "roof", "name": "outdoor"}}}


def drawn(card):
    chart = card["chart"]
    return chart["channel_label"], [row[chart["fields"].index("channel")] for row in chart["points"]]


async def test_the_median_is_drawn_unless_a_signal_is_chosen_and_history_has_it_too(tmp_path):
    async with Site(tmp_path).opened(MONITORS) as site:
        for _ in range(20):
            site.let_pass(600)
            for topic, value in {"roof": 30, "s/a": 4, "s/b": 5, "s/c": 6}.items():
                site.send(topic, value)
        card = (await site.status("stream.json", stream="m/a"))["stream"]
        assert [(one["name"], one["value"]) for one in card["channels"]] == [
            ("outdoor", "30"),
            ("median of peers", "5 °C"),
        ]
        assert drawn(card) == ("median of peers (°C)", [None] + [5] * 19)
        assert drawn((await site.status("stream.json", stream="m/a", channel=0))["stream"]) == ("outdoor", [30] * 20)
        assert (await site.status("stream.json", stream="m"))["stream"]["channels"] == []
    async with Site(tmp_path).opened(MONITORS) as site:
        site.let_pass(4 * 3600)
        assert drawn((await site.status("stream.json", stream="m/a"))["stream"])[1][2:-2] == [5] * 16
