"""What streams are compared with: the signals in `given`, and the groups that `peers` makes.

All of it follows from the messages and the clock alone, and none of it from a stream's state. Streams are saved at
different steps of the journal, so after a crash some of them are missing while the journal is played again.
"""
