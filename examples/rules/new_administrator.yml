title: An account joined a group of administrators
id: 7801718b-12b8-4650-962c-0b20e8e2265b
description: Groups are told by their SID, so the language of Windows does not matter.
author: The Crisol project
tags: [attack.persistence, attack.t1098]
logsource: {product: windows, service: security}
detection:
  joined:
    EventID: [4728, 4732, 4756]
  group:
    TargetSid: [S-1-5-32-544, S-1-5-21-*-512, S-1-5-21-*-518, S-1-5-21-*-519]
  condition: joined and group
level: medium
