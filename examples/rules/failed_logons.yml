title: Failed logon
id: ac57589f-3f9d-48b8-a132-e56bc72bde58
author: The Crisol project
name: failed_logon
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4625
  condition: selection
level: informational
---
title: Five failed logons in a minute
id: 5c4ac2a3-2b01-4b6b-859d-5f2fda5eebf2
description: Somebody may be guessing the password of one account.
author: The Crisol project
tags: [attack.credential-access, attack.t1110]
correlation:
  type: event_count
  rules: [failed_logon]
  group-by: [Computer, TargetUserName]
  timespan: 1m
  condition: {gte: 5}
level: high
