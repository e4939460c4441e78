"""What nodes share: subscriptions, commands, the watchdog and isolation."""
