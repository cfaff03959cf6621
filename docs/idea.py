"""Draws the pictures of idea.md from simulated sensors. Run `python -m docs.idea`, with the extra `plot` installed."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from priorwatch import Anomaly, Costs, Limit, Normal, Stream, Tracking

BLUE, RED, GREY = "#1f6fb2", "#c62828", "#666666"
POINTER = {"arrowstyle": "-", "color": GREY}


def draw(stream, times, seconds_per_unit, readings):
    """Play the readings. Draw them above and the chance of H1 below, and return both axes and the 95% intervals."""
    rows = []
    for time, reading in zip(times, readings, strict=True):
        decision = stream.update(reading, seconds_per_unit * time)
        low, high = stream.model.posterior().interval or (np.nan, np.nan)
        rows.append((low, high, np.nan if decision.p_h1 is None else decision.p_h1, stream.alarm.on))
    low, high, p_h1, alarm = np.array(rows).T
    _, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 4.6), height_ratios=(2, 1), layout="constrained")
    top.plot(times, readings, ".", color=GREY, markersize=4 if len(times) < 500 else 1.5)
    top.set_ylabel("°C")
    bottom.plot(times, p_h1, color=BLUE)
    bottom.axhline(stream.costs.threshold, color=RED, linewidth=1, linestyle="--")
    bottom.set(ylabel="chance of H1", ylim=(-0.05, 1.05))
    for axes in (top, bottom):
        across = axes.get_xaxis_transform()
        axes.fill_between(times, 0, 1, where=alarm > 0, transform=across, color=RED, alpha=0.08, linewidth=0)
        axes.spines[["top", "right"]].set_visible(False)
    top.text(times[alarm > 0].mean(), 0.03, "alarm", color=RED, ha="center", transform=top.get_xaxis_transform())
    return top, bottom, low, high


def greenhouse():
    days = np.arange(0, 14, 1 / 144)
    rng = np.random.default_rng(4)
    truth = 20 - 4 * np.cos(2 * np.pi * days)
    truth = np.where((days > 10.5) & (days < 12.5), np.maximum(truth, 22), truth)
    weather = np.convolve(rng.normal(0, 0.04, len(days)), np.ones(72), "same")
    readings = truth + weather + rng.normal(0, 0.15, len(days))
    top, bottom, _, _ = draw(Stream(Tracking(Normal()), Anomaly()), days, 86400.0, readings)
    top.annotate("the heater sticks on", (10.9, 22.6), (7.4, 26), color=GREY, arrowprops=POINTER)
    top.set_ylim(13.5, 27)
    bottom.text(0.7, 0.56, "equal costs say: act above 1 in 2", color=RED)
    bottom.set_xlabel("days")
    return top.figure


def freezer(limit=-15):
    minutes = np.arange(150)
    truth = -18 + np.clip(minutes - 70, 0, None) * 0.07
    readings = truth + np.random.default_rng(4).normal(0, 0.7, len(minutes))
    readings[35] = -10
    top, bottom, low, high = draw(Stream(Tracking(Normal()), Limit(above=limit), Costs(miss=20)), minutes, 60, readings)
    top.fill_between(minutes[5:], low[5:], high[5:], color=BLUE, alpha=0.35, linewidth=0)
    top.axhline(limit, color=RED, linewidth=1)
    top.text(0, limit + 0.3, "H1: too warm", color=RED)
    top.text(0, limit - 0.75, "H0: fine", color=RED)
    top.annotate("a glitch", (35, -10), (42, -10.2), color=GREY, arrowprops=POINTER)
    top.text(42, -20.3, "the posterior: where the true temperature is", color=BLUE)
    top.set_ylim(-21, -9)
    bottom.text(42, 0.12, "the costs say: act above 1 in 21", color=RED)
    bottom.set_xlabel("minutes")
    return top.figure


if __name__ == "__main__":
    greenhouse().savefig(Path(__file__).with_name("idea-anomaly.png"), dpi=110)
    freezer().savefig(Path(__file__).with_name("idea-limit.png"), dpi=110)
