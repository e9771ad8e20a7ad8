# One SSH round trip for each task, and no task's arguments on a machine's disk.
ansible_pipelining: true
# Without it, a machine that is switched off while SSH is connected holds the play up for hours.
ansible_ssh_extra_args: -o ServerAliveInterval=15 -o ServerAliveCountMax=4
