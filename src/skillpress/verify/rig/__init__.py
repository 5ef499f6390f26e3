"""What a host runs in and against: a sandbox, a mock model and ways to talk to a process."""
