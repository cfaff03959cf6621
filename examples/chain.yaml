# A chain of 12 shops. Each sends on shops/<branch>/..., so a stream's name starts with its branch.
# A branch's staff are told while it is open, and the night staff while it is shut.
timezone: Europe/Zurich
country: CH

monitors:
  freezer:
    topic: shops/+/freezer/+/temperature
    unit: °C
    test: {kind: limit, above: -15}
    alarm: {for: 10m}
    severity: critical
    pause: {topic: shops/+/freezer/+/defrost, is: true, settle: 20m}
  door:  # It matters only while the shop is shut.
    topic: shops/+/door/+
    test: {kind: equals, to: open}
    silent_after: false
    severity: critical
    pause:
      - during: &open "Mo-Fr 07:00-20:00; Sa 08:00-17:00; PH off"
      - {topic: shops/+/delivery, is: true, at_most: 1h}
  heating:  # It matters only while the shop is open, once it has had time to warm up.
    topic: shops/+/room/+/temperature
    unit: °C
    test: {kind: limit, below: 17}
    pause: {outside: *open, settle: 1h}

notify:
  - {url: ntfys://ntfy.example/aarau, streams: aarau/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/baden, streams: baden/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/basel, streams: basel/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/bern, streams: bern/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/biel, streams: biel/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/chur, streams: chur/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/geneva, streams: geneva/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/lausanne, streams: lausanne/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/lugano, streams: lugano/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/lucerne, streams: lucerne/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/thun, streams: thun/*, during: *open, repeat: 30m}
  - {url: ntfys://ntfy.example/zug, streams: zug/*, during: *open, repeat: 30m}
  - url: ntfys://ntfy.example/night-staff
    during: Mo-Fr 00:00-07:00,20:00-24:00; Sa 00:00-08:00,17:00-24:00; Su,PH 00:00-24:00
    severity: critical
    repeat: 15m
  - url: ntfys://ntfy.example/head-office
    after: 1h
