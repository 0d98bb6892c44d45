"""Stand-ins for outside services, each on a loopback port of its own."""
