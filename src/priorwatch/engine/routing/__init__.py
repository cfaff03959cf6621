"""MQTT topics: matching them to monitors, and which to subscribe to."""
