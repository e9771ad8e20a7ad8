# One SSH round trip for each task, and no task's arguments on a machine's disk.
ansible_pipelining: true
