title: PowerShell ran an encoded command
id: 52ca06df-c80f-4805-bdd3-0b3acea30e4a
description: Encoding hides a script from anyone who reads the command line.
author: The Crisol project
tags: [attack.execution, attack.t1059.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|re|i: '\s[-/]e(c|n[a-z]*)?\s+"?[a-z0-9+/]{20}'
  condition: selection
level: medium
