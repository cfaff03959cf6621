"""A simulated home of 20 devices, as the MQTT messages that they would send."""

import json
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from priorwatch.engine.messages import Message

DAY = 1440  # Everything is simulated minute by minute.
MONDAY = 1_740_960_000  # 2025-03-03, 00:00 UTC


@dataclass
class Faults:
    """The minutes at which they begin."""

    leak: float = np.inf
    dead_fridge: float = np.inf
    flat_battery: float = np.inf


@dataclass
class Season:
    """The days of a holiday, the day on which the heating is first lit, and the course of the weather in °C."""

    holiday: range = range(0)
    heated_from: int = 0
    outdoors: float = 6
    warming_a_day: float = 1 / 8


class Household:
    def __init__(self, days, seed, faults=None, season=None):
        self.rng, self.days, self.faults = np.random.default_rng(seed), days, faults or Faults()
        self.season = season = season or Season()
        self.minutes = np.arange(days * DAY)
        self.is_away = np.isin(self.minutes // DAY, season.holiday)
        self.hour = self.minutes % DAY / 60
        self.is_weekend = self.minutes // DAY % 7 >= 5
        self.sun = np.maximum(np.sin((self.hour - 6.5) / 11.5 * np.pi), 0) * (self.hour > 6.5)
        self.clear_sky = np.clip(0.6 + self.wander(0.3, DAY) + self.wander(0.15, 20), 0.05, 1)
        climate = season.outdoors + season.warming_a_day * self.minutes / DAY
        self.outdoors = climate + self.wander(3, 3 * DAY) + 4 * np.sin((self.hour - 9) / 12 * np.pi)
        self.sent = []
        showers = self.spells([7], 0.9, 10) + self.spells([21], 0.5, 10)
        washes, dishes = self.spells([11], 0.4, 100, spread=3), self.spells([21], 0.7, 120)
        self.rooms(showers)
        self.plugs(washes, dishes)
        self.solar()
        self.water(showers, washes + dishes)
        self.switches()
        self.weather()

    def messages(self, first_day=0, last_day=np.inf):
        chosen = sorted(one for one in self.sent if first_day * DAY <= one[0] < last_day * DAY)
        return [Message(topic, payload.encode(), 0, False, MONDAY + 60 * minute) for minute, topic, payload in chosen]

    def wander(self, sd, memory):
        keep = 1 - 1 / memory
        return lfilter([sd * np.sqrt(1 - keep**2)], [1, -keep], self.rng.normal(size=len(self.minutes)))

    def spells(self, *habit, **keys):
        """What people do while they are not on holiday."""
        return self.timetable(*habit, **keys) * ~self.is_away

    def timetable(self, hours, chance, length, spread=0.7):
        """On most days at about these hours: the share of the spell that has passed, and 0 outside it."""
        passed = np.zeros(len(self.minutes))
        for day in range(self.days):
            for hour in hours:
                if self.rng.random() < chance:
                    late = 1.5 * (day % 7 >= 5 and hour < 9)
                    start = int(day * DAY + 60 * np.clip(hour + late + self.rng.normal(0, spread), 0, 23))
                    span = passed[start : start + max(1, int(length * self.rng.uniform(0.7, 1.3)))]
                    span[:] = np.linspace(1, 0, len(span), endpoint=False)[::-1]
        return passed

    def send(self, topic, minutes, payload):
        phase = self.rng.random() * 0.9
        for i in minutes:
            content = payload(i)
            self.sent.append((i + phase + 0.03 * self.rng.random(), topic, json.dumps(content)))

    def on_change(self, heartbeat, *signals):
        """The minutes at which one of the (series, step) has moved by its step, or a heartbeat is due."""
        series, steps = [values.tolist() for values, _ in signals], [step for _, step in signals]
        minutes = [int(self.rng.integers(heartbeat))]
        for i in range(minutes[0], len(self.minutes)):
            last = minutes[-1]
            if i - last >= heartbeat or any(abs(x[i] - x[last]) >= step for x, step in zip(series, steps, strict=True)):
                minutes.append(i)
        return [i for i in minutes if self.rng.random() > 0.01]  # The radio loses a few.

    def zigbee(self, name, minutes, fields, flat_from=np.inf):
        charge = self.rng.uniform(55, 100) - self.minutes / DAY / 8 + self.wander(1.2, DAY / 2)
        charge = np.clip(charge - 40 * np.maximum(self.minutes - flat_from, 0) / DAY, 1, 100).round()

        def payload(i):
            radio = {"linkquality": int(self.rng.integers(60, 140)), "power_outage_count": 3}
            return fields(i) | {"battery": int(charge[i]), "voltage": int(2700 + 3 * charge[i])} | radio

        self.send(f"zigbee2mqtt/{name}", minutes, payload)

    def rooms(self, showers):
        heated = (self.hour > 6) & (self.hour < 22.5) & (self.is_weekend | (self.hour < 8.5) | (self.hour > 16.5))
        heated &= ~self.is_away & (self.minutes >= self.season.heated_from * DAY)
        pressure = 1005 + self.wander(7, 3 * DAY)
        for name in ("living", "bedroom", "office", "kitchen", "bathroom", "cellar"):
            use = {"bathroom": showers, "kitchen": self.spells([12.5, 18.5], 0.6, 40)}.get(name, 0 * showers) > 0
            aired = self.spells([8], 0.3 * (name != "cellar"), 12, spread=2) > 0
            drive = 17.5 + 3 * heated + 0.1 * self.outdoors + 2 * self.sun * self.clear_sky + 3 * use - 12 * aired
            drive = 11 + 0.2 * self.outdoors if name == "cellar" else drive
            warmth = drive[0] + lfilter([1 / 90], [1, 1 / 90 - 1], drive - drive[0]) + self.wander(0.2, 300)
            steam = lfilter([3.2 if name == "bathroom" else 0.45], [1, -0.97], use)
            damp = np.minimum(48 + self.wander(4, 2 * DAY) - 1.5 * (warmth - warmth.mean()) + steam, 99)
            warmth, damp = warmth + self.wander(0.03, 1), damp + self.wander(0.2, 1)

            def fields(i, warmth=warmth, damp=damp):
                return {
                    "temperature": round(warmth[i], 2),
                    "humidity": round(damp[i], 1),
                    "pressure": round(pressure[i]),
                }

            flat_from = self.faults.flat_battery if name == "office" else np.inf
            self.zigbee(name, self.on_change(55, (warmth, 0.25), (damp, 2)), fields, flat_from)

    def compressor(self, watts, on, off):
        power, i = np.zeros(len(self.minutes)), 0
        while i < len(power):
            busy = 1 + 0.4 * (self.hour[i] > 17) * self.rng.random()
            running = power[i : i + int(on * busy * self.rng.uniform(0.85, 1.15))]
            running[:] = watts * (1 + 0.25 * np.exp(-np.arange(len(running)) / 3))
            i += len(running) + int(off / busy * self.rng.uniform(0.85, 1.15))
        return power

    def plugs(self, washes, dishes):
        fridge = (1 + self.compressor(75, 16, 34)) * (self.minutes < self.faults.dead_fridge)
        watching = self.spells([19.5], 0.85, 170) + self.spells([14], 0.6, 100) * self.is_weekend > 0
        drum = 90 + 80 * self.rng.random(len(washes))
        loads = {
            "fridge": fridge,
            "tv": 0.5 + watching * (85 + self.wander(10, 5)),
            "freezer": 1 + self.compressor(95, 22, 40),
            "router": 18 + self.wander(0.5, 30) + 9 * (self.timetable([3], 1, 25, spread=0.02) > 0),
            "washer": np.select([washes == 0, washes < 0.2, washes > 0.9], [0, 2000 + drum, 3 * drum], drum),
            "dishwasher": np.select([dishes == 0, dishes % 0.6 < 0.15], [0, 1900], 45),
        }
        for name, load in loads.items():
            self.plug(name, (load * (1 + self.wander(0.015, 1))).round(1))

    def plug(self, name, watts):
        volts, total = (231 + self.wander(2, 60)).round(1), (40 + np.cumsum(watts) / 60_000).round(3)
        amps = (watts / volts / 0.9).round(3)

        def zigbee(i):
            return {"power": watts[i], "current": amps[i], "voltage": volts[i], "energy": total[i], "state": "ON"}

        def tasmota(i):
            figures = {"Total": total[i], "Power": round(watts[i]), "ApparentPower": round(watts[i] / 0.9)}
            figures |= {"ReactivePower": round(watts[i] / 2), "Factor": 0.9, "Voltage": volts[i], "Current": amps[i]}
            return {"ENERGY": figures}

        def shelly(i):
            figures = {
                "apower": watts[i],
                "voltage": volts[i],
                "current": amps[i],
                "aenergy": {"total": 1e3 * total[i]},
            }
            return {"id": 0, "output": True, "temperature": {"tC": round(35 + watts[i] / 200, 1)}} | figures

        if name in ("fridge", "tv"):
            self.send(f"zigbee2mqtt/{name}", self.on_change(10, (watts, 5)), zigbee)
        elif name in ("freezer", "router"):
            self.send(f"tele/{name}/SENSOR", self.minutes[::5].tolist(), tasmota)
        else:
            self.send(f"{name}/status/switch:0", self.on_change(5, (watts, 20)), shelly)

    def solar(self):
        watts = (4200 * self.sun**1.3 * self.clear_sky).round()
        total = (900 + np.cumsum(watts) / 60_000).round(2)
        self.send("solar/inverter", self.minutes[::5].tolist(), lambda i: {"power": watts[i], "energy": total[i]})

    def water(self, showers, machines):
        at_home = (self.hour > 6.5) & (self.hour < 23) & (self.is_weekend | (self.hour < 8.5) | (self.hour > 16.5))
        taps = (self.rng.random(len(showers)) < np.where(at_home, 0.04, 0.001)) * self.rng.gamma(2, 2.5, len(showers))
        litres = np.cumsum(taps * ~self.is_away + 9 * (showers > 0) + 0.4 * (machines > 0)).round() + 512_000
        self.send("meter/sensor/water_total/state", self.minutes[::2].tolist(), lambda i: litres[i])

    def switches(self):
        never = np.zeros(len(self.minutes), bool)
        sensors = {
            "sink": ("water_leak", self.minutes >= self.faults.leak),
            "boiler": ("water_leak", never),
            "landing": ("smoke", never),
            "front_door": ("contact", self.spells([8, 13, 17, 19], 0.8, 2) == 0),
            "hall": ("occupancy", self.spells([7, 8, 17, 19, 22], 0.9, 4) > 0),
        }
        for name, (key, state) in sensors.items():

            def fields(i, key=key, state=state):
                return {key: bool(state[i]), "battery_low": False, "device_temperature": 22 + i // 600 % 3}

            self.zigbee(name, self.on_change(50, (1 * state, 1)), fields)

    def weather(self):
        bearing = (330 + self.wander(60, DAY) + self.wander(15, 5)).round() % 360
        warmth = (self.outdoors + self.wander(0.1, 10)).round(1)

        def payload(i):
            sender = {"time": "@0s", "model": "Fineoffset-WH24", "id": 140, "battery_ok": 1}
            return sender | {"temperature_C": warmth[i], "wind_dir_deg": bearing[i]}

        self.send("rtl_433/roof/events", [i for i in self.minutes[::4].tolist() if self.rng.random() > 0.05], payload)
