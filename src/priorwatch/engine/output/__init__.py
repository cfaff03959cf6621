"""From events to MQTT messages, sentences and charts."""
