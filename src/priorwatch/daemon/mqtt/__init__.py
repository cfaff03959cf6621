"""The connection to the broker, and the messages on their way in and out."""
