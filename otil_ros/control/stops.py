"""How a stop is sent. The watchdog imports this, so it imports nothing."""

STOPS, STOP_SECONDS = 3, 0.02  # A controller that subscribes best-effort can lose one.
