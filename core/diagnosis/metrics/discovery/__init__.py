"""Finding the signals in a Prometheus, by the shape of its series."""
