# Read from documentation; the host was not run. It has no skills, so an index names their files.
harness:
  title: Aider
  skills: {user_only: native}
  bootstrap: {carrier: context-file, path: bootstrap.md}
  tools: {skill: ask the user to add its file with /read-only}

project:
  home: .aider
  folders: {skills: .aider/skills}
  context: {path: .aider/skills/INDEX.md, holds: index}
  afterwards: "Add `read: [{context}]` to .aider.conf.yml."
user:
  home: ~/.aider
  folders: {skills: ~/.aider/skills}
  context: {path: ~/.aider/skills/INDEX.md, holds: index}
  afterwards: "Add `read: [{context}]` to ~/.aider.conf.yml."
