title: A service was installed from a folder that users can write
id: ecbbf631-1f6c-4441-a58c-a24e1225219f
description: Whoever can replace its program can run anything as the system.
author: The Crisol project
tags: [attack.persistence, attack.t1543.003]
logsource: {product: windows, service: system}
detection:
  selection:
    Provider_Name: Service Control Manager
    EventID: 7045
    ImagePath|contains: ['\Users\', '\Temp\', '%temp%', '\PerfLogs\']
  condition: selection
level: high
