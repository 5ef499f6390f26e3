"""Put plugins into the user's hosts and take them out again: through a host, or as plain files."""
