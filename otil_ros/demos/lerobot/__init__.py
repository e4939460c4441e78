"""LeRobot data sets, read and written with neither LeRobot nor torch."""
