"""A worktree per task, with its own ports, env file and dev servers."""
