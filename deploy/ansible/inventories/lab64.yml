# Two rooms of 32, which make 16 groups, and three servers that compute nothing. Run it with -f 32.
all:
  vars:
    ansible_user: teacher
    lab_analysts: [analyst1, analyst2, analyst3]
    lab_nats_servers: 3
    crisol_crawl: true
  children:
    crisol:
      children:
        room_a:
          hosts:
            a[01:32].lab.example:
        room_b:
          hosts:
            b[01:32].lab.example:
          vars:
            crisol_cores: 2
            crisol_data_dir: /scratch/crisol
    always_on:
      hosts:
        server[1:3].lab.example:
