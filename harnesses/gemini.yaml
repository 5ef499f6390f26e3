title: Gemini CLI
default: true
evidence: Run on Linux, version 0.72.0
install:
  - gemini extensions install {bundle}
installed_at: ~/.gemini/extensions/{plugin}

manifest:
  path: gemini-extension.json
  keys: [name, version, description, contextFileName, mcpServers]

skills:
  needs: [name, description]
  user_only: command
  root: ${extensionPath}

bootstrap:
  # A hook's text is lost after /clear and /compress.
  carrier: context-file
  path: GEMINI.md
  imports_mentions: true

hooks:
  dialect: gemini
  root_variable: PLUGIN_ROOT

commands: {dialect: gemini}
agents:
  dialect: gemini
  mcp_tool: mcp_{server}_{tool}
  tools:
    Read: read_file
    Write: write_file
    Edit: replace
    MultiEdit: replace
    Bash: run_shell_command
    Grep: grep_search
    Glob: glob
    LS: list_directory
    WebFetch: web_fetch
    WebSearch: google_web_search
    TodoWrite: write_todos
    Skill: activate_skill
servers:
  dialect: gemini
  variables:
    CLAUDE_PLUGIN_ROOT: ${extensionPath}
    CLAUDE_PROJECT_DIR: ${workspacePath}

tools:
  skill: activate_skill
  read: read_file
  write: write_file
  edit: replace
  shell: run_shell_command
  subagent: invoke_agent
  todo: write_todos
  ask: ask_user
