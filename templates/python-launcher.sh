# Starts the first Python 3.9+ that really works here: a name on PATH may be a stub or a slow shim.
#
#   sh launcher.sh ARGUMENTS...                             as `python3 ARGUMENTS...`
#   hooks=FOLDER; . launcher.sh; run_python ARGUMENTS...    the same, without a second shell
#
# SKILLPRESS_PYTHON names the interpreter to prefer. The build ends each line with a comment
# sign, which swallows the carriage return of a Windows checkout.

ask_python() {
  found=$("$@" -I -S "$hooks/which_python.py" 2>/dev/null </dev/null) && [ -x "$found" ]
}

run_python() {
  # The dependencies that the build copied are in lib/, with their licences.
  if [ "$1" != -I ] && [ -d "$hooks/../lib/licenses" ]; then
    export PYTHONPATH="$hooks/../lib${PYTHONPATH:+:$PYTHONPATH}"
  fi
  memo=${XDG_CACHE_HOME:-${HOME:-/dev/null}/.cache}/skillpress/python
  known=${SKILLPRESS_PYTHON-}
  [ -z "$known" ] && [ -r "$memo" ] && IFS= read -r known <"$memo"
  if [ -n "$known" ] && command -v "$known" >/dev/null; then
    "$known" "$@" && return
    verdict=$?
    # If the interpreter is sound, the failure is the script's own answer.
    ask_python "$known" && return "$verdict"
  fi
  if ask_python python3 || ask_python python || ask_python py -3; then
    { command -p mkdir -p "${memo%/*}" && printf '%s\n' "$found" >"$memo"; } 2>/dev/null
    "$found" "$@"
  else
    echo "This plugin needs Python 3.9 or later. Install it, or set SKILLPRESS_PYTHON." >&2
    return 127
  fi
}

if [ $# -gt 0 ]; then
  hooks=${0%/*}
  run_python "$@"
fi
