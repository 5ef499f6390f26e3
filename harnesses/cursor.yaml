title: Cursor
default: true
evidence: Read from its documentation, schemas and SDK; the editor and its CLI were not run
install:
  - cp -R {bundle} ~/.cursor/plugins/local/

manifest:
  path: .cursor-plugin/plugin.json
  keys: [name, displayName, version, description, author, homepage, repository, license,
         keywords, category, logo]
  author_keys: [name, email]
catalog: {path: .cursor-plugin/marketplace.json, dialect: cursor}

skills:
  needs: [name, description]

bootstrap:
  carrier: hook
  event: sessionStart
  field: additional_context
  # The hook's answer can be missed; a rule cannot.
  rule: rules/bootstrap.mdc

hooks:
  dialect: cursor
  root_variable: CURSOR_PLUGIN_ROOT

commands: {dialect: markdown}
agents: {dialect: cursor}
servers:
  dialect: claude
  path: mcp.json
  variables: {CLAUDE_PLUGIN_ROOT: "${CURSOR_PLUGIN_ROOT}"}
  keys: [auth]

tools:
  skill: read its SKILL.md
  read: Read
  write: Write
  edit: Write
  shell: Shell
  subagent: Task
