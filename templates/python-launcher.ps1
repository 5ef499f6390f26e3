# Starts the first Python 3.9+ that really works here, with the arguments given, and leaves its
# exit status in $LASTEXITCODE. The caller sets $hooks to this folder.
# SKILLPRESS_PYTHON names the interpreter to prefer.

# The dependencies that the build copied are in lib/, with their licences.
if ($args[0] -cne '-I' -and (Test-Path -LiteralPath "$hooks/../lib/licenses")) {
    $env:PYTHONPATH = ("$hooks/../lib", $env:PYTHONPATH -ne $null) -join [IO.Path]::PathSeparator
}
foreach ($name in $env:SKILLPRESS_PYTHON, 'python3', 'python', 'py') {
    if (-not $name -or -not (Get-Command $name -CommandType Application -ErrorAction Ignore)) {
        continue
    }
    # On Windows the name may be the Store's placeholder, or a Python that cannot see this folder.
    try { $found = & $name -I -S "$hooks/which_python.py" 2>$null } catch { continue }
    if ($LASTEXITCODE -eq 0 -and [IO.Path]::IsPathRooted("$found")) {
        if ($hookInput) { $hookInput | & $name @args } else { & $name @args }
        return
    }
}
[Console]::Error.WriteLine('This plugin needs Python 3.9 or later. Install it, or set SKILLPRESS_PYTHON.')
$global:LASTEXITCODE = 127
