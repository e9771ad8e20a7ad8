- name: Install the service
  ansible.builtin.import_role:
    name: service
    tasks_from: install
  vars:
    service: "{{ crisol_service }}"

# Weights count only among siblings, so this must stand beside user.slice.
- name: Write the slice that gives way to the machine's users
  ansible.builtin.template:
    src: crisol.slice.j2
    dest: /etc/systemd/system/crisol.slice
    mode: "0644"
  notify: Reload systemd

- name: Install the authority's certificate
  ansible.builtin.copy:
    src: "{{ lab_state }}/ca.pem"
    dest: /etc/crisol-node/ca.pem
    mode: "0644"

- name: Put the binary in use
  ansible.builtin.file:
    src: "{{ crisol_build }}"
    dest: /usr/local/bin/crisol
    state: link
    follow: false
    force: true

- name: Install the package's man pages, completions and manual
  ansible.builtin.unarchive:
    src: "{{ lab_opened }}/share.tar"
    dest: /usr/local/share
  diff: false
  when: lab_package != ''

- name: Write the config
  ansible.builtin.template:
    src: node.toml.j2
    dest: /etc/crisol-node/node.toml
    group: crisol-node
    mode: "0640"
    validate: /usr/local/bin/crisol node --check --config %s
  diff: false

# Not in the config, where an earlier `lab_binary` would refuse the key.
- name: Write the token that Prometheus must show
  ansible.builtin.copy:
    content: |
      CRISOL_METRICS_TOKEN={{ lab_metrics_token | to_json(ensure_ascii=false) }}
    dest: /etc/crisol-node/metrics.env
    group: crisol-node
    mode: "0640"
  diff: false

- name: Write the bucket's address and keys
  ansible.builtin.template:
    src: objects.env.j2
    dest: /etc/crisol-node/objects.env
    group: crisol-node
    mode: "0640"
  diff: false

- name: Trust the publisher, mail servers, webhooks and the bucket
  when: crisol_objects | length > 0 or crisol_is_crawler or crisol_is_follower or crisol_watch_dir | length > 0 or crisol_console | bool
  block:
    - name: Look for the system's authorities
      ansible.builtin.stat:
        path: /usr/sbin/update-ca-certificates
        get_checksum: false
        get_mime: false
      register: crisol_authorities

    - name: Install the system's authorities
      ansible.builtin.apt:
        name: ca-certificates
        update_cache: true
      when: not ansible_check_mode and not crisol_authorities.stat.exists

- name: Start the node
  ansible.builtin.import_role:
    name: service
    tasks_from: start
  vars:
    service: "{{ crisol_service }}"

- name: Look for old binaries, timers, a watch and a console
  ansible.builtin.find:
    paths: ["{{ crisol_builds }}", /etc/systemd/system]
    patterns: ["crisol-[0-9a-f]+$", "crisol-(crawl|follow)[.]timer$", "crisol-(watch|console)[.]service$"]
    use_regex: true
    excludes: ["{{ crisol_build | basename }}"]
  register: crisol_found

- name: Delete old binaries
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ crisol_found.files | map(attribute='path') | select('match', crisol_builds) }}"

- name: Run the standing searches on a timer
  ansible.builtin.include_tasks: timer.yml
  vars:
    crisol_job: "{{ crisol_follow_job }}"
  when: crisol_is_follower

- name: Stop running the standing searches
  ansible.builtin.include_tasks: remove_timer.yml
  vars:
    crisol_job: {name: crisol-follow}
  when: not crisol_is_follower and crisol_follow_timer in crisol_found.files | map(attribute='path')

- name: Crawl each day
  ansible.builtin.include_tasks: crawl.yml
  when: crisol_is_crawler

- name: Stop crawling
  ansible.builtin.include_tasks: remove_timer.yml
  vars:
    crisol_job: {name: crisol-crawl}
  when: not crisol_is_crawler and crisol_crawl_timer in crisol_found.files | map(attribute='path')

- name: Watch a folder of event logs
  ansible.builtin.include_tasks: watch.yml
  when: crisol_watch_dir | length > 0

- name: Stop watching
  ansible.builtin.include_tasks: remove_client.yml
  vars:
    crisol_client: {name: crisol-watch}
  when: not crisol_watch_dir and crisol_watch_unit in crisol_found.files | map(attribute='path')

- name: Serve the console
  ansible.builtin.include_tasks: console.yml
  when: crisol_console | bool

- name: Remove the console
  ansible.builtin.include_tasks: remove_console.yml
  when: not crisol_console | bool and crisol_console_unit in crisol_found.files | map(attribute='path')
