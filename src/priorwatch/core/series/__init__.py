"""What any series of readings is like, whatever test it is put to: its resolution, standby, glitches and cycle."""
