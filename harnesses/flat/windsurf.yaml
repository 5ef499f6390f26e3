# Read from documentation; the host was not run.
harness:
  title: Windsurf
  bootstrap: {carrier: context-file, path: bootstrap.md}

project:
  home: .windsurf
  folders: {skills: .windsurf/skills}
  context: {path: ".windsurf/rules/{plugin}.md", frontmatter: {trigger: always_on}, limit: 12000}
user:
  home: ~/.codeium/windsurf
  folders: {skills: ~/.codeium/windsurf/skills}
  context: {path: ~/.codeium/windsurf/memories/global_rules.md, limit: 6000}
