# Read from documentation; the host was not run.
harness:
  title: OpenClaw
  skills: {user_only: native}
  bootstrap: {carrier: context-file, path: bootstrap.md}

project:
  home: .openclaw
  folders: {skills: skills}
  context: {path: AGENTS.md, also_read_by: [claude, codex, windsurf]}
user:
  home: ~/.openclaw
  folders: {skills: ~/.openclaw/skills}
  context: {path: ~/.openclaw/workspace/AGENTS.md}
