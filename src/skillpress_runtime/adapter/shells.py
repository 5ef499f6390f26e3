"""The shell that Claude Code would pick for a command."""

from __future__ import annotations

import os

from skillpress_runtime.adapter.processes import VARIABLES


def shell_argv(command: str, shell: str | None) -> list[str]:
    if shell == "powershell":
        return _powershell(command)
    if os.name != "nt":
        return ["/bin/sh", "-c", command]
    return windows_argv(command)


def windows_argv(command: str) -> list[str]:
    """Git's bash, else PowerShell. A `bash` on PATH may only be the way into WSL."""
    import shutil

    candidates = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")]
    if git := shutil.which("git"):
        above = os.path.dirname(os.path.dirname(git))
        candidates += [os.path.join(top, "bin", "bash.exe") for top in (above, f"{above}/..")]
    bash = next(filter(os.path.isfile, candidates), None)
    return [bash, "-c", command] if bash else _powershell(command)


def _powershell(command: str) -> list[str]:
    import shutil

    for name in VARIABLES:
        command = command.replace(f"${{{name}}}", f"${{env:{name}}}")
    # By itself PowerShell turns every failure into status 1, and so a denial into a pass.
    script = (
        f"{command}\nif (-not $?) {{ exit $(if ($LASTEXITCODE) {{ $LASTEXITCODE }} else {{ 1 }}) }}"
    )
    return [
        shutil.which("pwsh") or "powershell",
        "-NoProfile",
        "-NonInteractive",
        "-Command",
        script,
    ]
