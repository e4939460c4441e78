"""The `otil` command, one file per verb."""
