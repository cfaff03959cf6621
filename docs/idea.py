"""Draws idea.png from a simulated freezer. Run it from this folder, with the extra `plot` installed."""

import matplotlib.pyplot as plt
import numpy as np

from priorwatch import Costs, Limit, Normal, Stream, Tracking

LIMIT, BLUE, RED, GREY = -15, "#1f6fb2", "#c62828", "#666666"

minutes = np.arange(150)
truth = -18 + np.clip(minutes - 70, 0, None) * 0.07
readings = truth + np.random.default_rng(4).normal(0, 0.7, len(minutes))
readings[35] = -10

freezer, rows = Stream(Tracking(Normal()), Limit(above=LIMIT), Costs(miss=20)), []
for minute, reading in zip(minutes, readings, strict=True):
    decision = freezer.update(reading, 60.0 * minute)
    low, high = freezer.model.posterior().interval or (np.nan, np.nan)
    rows.append((low, high, np.nan if decision.p_h1 is None else decision.p_h1, freezer.alarm.on))
low, high, p_h1, alarm = np.array(rows)[5:].T
shown, raised = minutes[5:], minutes[5:][alarm > 0][0]

figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 4.6), height_ratios=(2, 1), layout="constrained")
top.plot(minutes, readings, ".", color=GREY, markersize=4)
top.fill_between(shown, low, high, color=BLUE, alpha=0.35, linewidth=0)
top.axhline(LIMIT, color=RED, linewidth=1)
top.text(0, LIMIT + 0.3, "H1: too warm", color=RED)
top.text(0, LIMIT - 0.75, "H0: fine", color=RED)
top.annotate("a glitch", (35, -10), (42, -10.2), color=GREY, arrowprops={"arrowstyle": "-", "color": GREY})
top.text(78, -19.4, "the posterior: where the true temperature is", color=BLUE)
top.set_ylabel("°C")
bottom.plot(shown, p_h1, color=BLUE)
bottom.axhline(freezer.costs.threshold, color=RED, linewidth=1, linestyle="--")
bottom.text(42, 0.12, "the costs say: act above 1 in 21", color=RED)
bottom.text(raised + 14, 0.45, "alarm", color=RED)
bottom.set(ylabel="chance of H1", xlabel="minutes")
for axes in (top, bottom):
    axes.axvspan(raised, minutes[-1], color=RED, alpha=0.08, linewidth=0)
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig("idea.png", dpi=110)
