title: GitHub Copilot
default: true
evidence: The CLI was run on Linux, version 1.0.102
install:
  - copilot plugin marketplace add {output}
  - copilot plugin install {plugin}@{marketplace}

manifest:
  path: .github/plugin/plugin.json
  keys: [name, version, description, author, homepage, repository, license, keywords]
catalog: {path: .github/plugin/marketplace.json, dialect: claude}

skills:
  max_name: 64
  max_description: 1024
  text_keys: [argument-hint]
  understands: [arguments, positions]

bootstrap:
  carrier: hook
  event: sessionStart
  field: additionalContext
  limit: 400000
  # Nothing fires after compaction, so the next of these events brings the text back.
  lost_at: preCompact
  restored_at: [userPromptSubmitted, postToolUse]

hooks:
  dialect: copilot
  root_variable: PLUGIN_ROOT

commands: {dialect: markdown}
agents:
  dialect: copilot
  mcp_tool: "{server}/{tool}"
  tools:
    Read: Read
    Write: Write
    Edit: Edit
    MultiEdit: Edit
    Bash: Bash
    Grep: Grep
    Glob: Glob
    LS: Glob
    WebFetch: WebFetch
    WebSearch: WebSearch
    TodoWrite: TodoWrite
servers:
  dialect: claude
  path: .mcp.json
  variables: {CLAUDE_PLUGIN_ROOT: "${PLUGIN_ROOT}"}
  starts_in: plugin

tools:
  skill: skill
  read: view
  write: create
  edit: edit
  shell: bash
  subagent: task
  ask: ask_user
