title: An event log was cleared
id: 0cc9a562-a358-45a7-a2f7-fedb792b9d9e
description: Intruders do this to hide what they did.
author: The Crisol project
tags: [attack.defense-evasion, attack.t1070.001]
logsource: {product: windows}
detection:
  selection:
    Provider_Name: Microsoft-Windows-Eventlog
    EventID: [104, 1102]
  condition: selection
level: high
