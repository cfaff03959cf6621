"""The maths: models, tests of H0 against H1, costs and the alarm. No I/O and no clock."""
