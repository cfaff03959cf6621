"""The engine on recorded data: recordings in; messages, a summary, scores and a plot out."""
