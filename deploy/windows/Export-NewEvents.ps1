<#
.SYNOPSIS
Exports the events that are new since the last run, into the folder that `crisol watch` watches.

.EXAMPLE
.\Export-NewEvents.ps1 -Destination \\lab1\logs

.NOTES
Run it as an administrator or as SYSTEM, which the Security log needs.
#>
param(
    [Parameter(Mandatory)] [string] $Destination,
    [string[]] $Logs = @('Security', 'System', 'Application'),
    [string] $StateFolder = "$env:ProgramFiles\Crisol"
)
$ErrorActionPreference = 'Stop'
New-Item -ItemType Directory -Force -Path $StateFolder | Out-Null
$failures = 0

function Write-Fault([string] $text) {
    Write-Warning $text
    Add-Content -LiteralPath (Join-Path $StateFolder 'faults.txt') -Value "$(Get-Date -Format s) $text"
}

# Under `powershell -File`, a list comes as one string.
foreach ($log in $Logs -split ',') {
    try {
        $name = $log -replace '[^\w-]', '-'
        $bookmark = Join-Path $StateFolder "$name.txt"
        if (-not (Get-WinEvent -ListLog $log).RecordCount) { continue }
        $newest = (Get-WinEvent -LogName $log -MaxEvents 1).RecordId
        $oldest = Get-WinEvent -LogName $log -MaxEvents 1 -Oldest

        # If all its events are newer than the last run, the log was cleared or has wrapped.
        $last = 0
        if (Test-Path -LiteralPath $bookmark) {
            $id, $ticks = (Get-Content -LiteralPath $bookmark) -split ' '
            if ($oldest.TimeCreated.ToUniversalTime().Ticks -le [long]$ticks -and $newest -ge [long]$id) {
                $last = [long]$id
            } elseif ($oldest.RecordId -ne [long]$id + 1) {
                Write-Fault "${log}: it was cleared or has wrapped since the last run, so events may be lost"
            }
        }
        if ($newest -eq $last) { continue }

        $ticks = [DateTime]::UtcNow.Ticks
        $export = Join-Path $StateFolder "$name.evtx"
        wevtutil export-log $log $export "/q:*[System[EventRecordID>$last and EventRecordID<=$newest]]" /ow:true
        if ($LASTEXITCODE -ne 0) { throw "wevtutil exited with $LASTEXITCODE" }

        # The watch leaves a .part alone. The bookmark moves last, so a failure can only repeat events.
        $stamp = [DateTime]::UtcNow.ToString('yyyyMMddTHHmmss')
        $target = Join-Path $Destination "${name}_${env:COMPUTERNAME}_$stamp.evtx"
        $part = Join-Path $Destination "${name}_${env:COMPUTERNAME}.part"
        Copy-Item -LiteralPath $export -Destination $part -Force
        Move-Item -LiteralPath $part -Destination $target
        Set-Content -LiteralPath $bookmark -Value "$newest $ticks"
        Remove-Item -LiteralPath $export
    } catch {
        Write-Fault "${log}: $_"
        $failures++
    }
}
exit $failures
