# Four machines, which make one group. Copy this file, and put your own names in it.
all:
  vars:
    ansible_user: teacher # someone who may sudo; add -K to be asked for the password
    lab_analysts: [analyst1, analyst2]
  children:
    crisol: # each runs a node
      hosts:
        lab1:
        lab2:
        lab3:
        lab4:
    always_on: # NATS, Prometheus and Grafana
      hosts:
        lab1:
