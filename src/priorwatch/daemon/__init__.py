"""The engine on a live broker. Data runs one way: receive, decide, commit, publish, acknowledge."""
