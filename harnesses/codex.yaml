title: Codex
default: true
evidence: Run on Linux, version 0.177.4
install:
  - codex plugin marketplace add {output}
  - codex plugin add {plugin}@{marketplace}

manifest:
  path: .codex-plugin/plugin.json
  keys: [name, version, description, author, homepage, repository, license, keywords,
         skills, mcpServers, interface]
catalog: {path: .agents/plugins/marketplace.json, dialect: codex}

skills:
  name: "{plugin}:{skill}"
  needs: [description]
  max_name: 64
  lists_descriptions: false
  user_only: policy-file

bootstrap:
  carrier: hook
  event: SessionStart
  # A resumed session keeps its copy.
  matcher: startup|clear|compact
  field: hookSpecificOutput.additionalContext
  limit: 10000
  unit: utf-8

hooks:
  dialect: codex
  root_variable: PLUGIN_ROOT

commands: {dialect: skill}
agents: {dialect: skill}
servers:
  dialect: codex
  path: .mcp.json
  # Nothing is expanded, but a server can start in the plugin's folder.
  variables: {CLAUDE_PLUGIN_ROOT: .}

tools:
  skill: read its SKILL.md
  read: the shell
  write: apply_patch
  edit: apply_patch
  shell: exec_command
  subagent: spawn_agent
  todo: update_plan
