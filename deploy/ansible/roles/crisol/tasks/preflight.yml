- name: Check the node's limits
  ansible.builtin.assert:
    that:
      - crisol_cores | int in range(1, crisol_cores_in_memory | int + 1)
      - crisol_page_cache_mb | int >= 0
      - crisol_nice | int in range(0, 20)
      - crisol_cpu_weight | int in range(1, 10001)
    quiet: true
    fail_msg: >-
      crisol_cores must be 1 or more, crisol_nice from 0 to 19, and crisol_cpu_weight from 1 to 10000.
      crisol_memory_mb ({{ crisol_memory_mb }}) must hold crisol_page_cache_mb ({{ crisol_page_cache_mb }}),
      and {{ crisol_mb_per_core }} for each of crisol_cores ({{ crisol_cores }}).

- name: Check the node's group
  ansible.builtin.assert:
    that: lab_layout.groups[inventory_hostname] is match('[A-Za-z0-9_-]{1,64}$')
    quiet: true
    fail_msg: crisol_group can have up to 64 unaccented letters, digits, `-` and `_`.

- name: Check the watch's paths
  ansible.builtin.assert:
    that: ([crisol_watch_dir] + crisol_watch_rules) | select | reject('match', '/[\\w./+-]+$') | list == []
    quiet: true
    fail_msg: crisol_watch_dir and crisol_watch_rules must be absolute paths of letters, digits and `._+-`.

- name: Check the console's port
  ansible.builtin.assert:
    that: crisol_console_port | int in range(1024, 65536)
    quiet: true
    fail_msg: crisol_console_port must be from 1024 to 65535, since the console has no privileges.

- name: Check the settings for messages
  ansible.builtin.import_tasks: preflight_mail.yml

- name: Check the bucket's settings
  ansible.builtin.import_tasks: preflight_objects.yml

- name: Check the port and the folder
  ansible.builtin.import_role:
    name: service
    tasks_from: preflight
  vars:
    service: "{{ crisol_service }}"

- name: Make the folder for binaries
  ansible.builtin.file:
    path: "{{ crisol_builds }}"
    state: directory
    mode: "0755"

- name: Copy the binary, beside the one in use
  block:
    - name: Copy the binary, if it runs there
      ansible.builtin.copy:
        src: "{{ lab_program.stat.path }}"
        dest: "{{ crisol_build }}"
        mode: "0755"
        validate: "%s --version"
      diff: false
  rescue:
    - name: Stop, since the binary is of no use
      ansible.builtin.fail:
        msg: >-
          {{ lab_program.stat.path }} cannot be installed or run on {{ inventory_hostname }}
          ({{ ansible_facts.distribution }} {{ ansible_facts.distribution_version }}, {{ ansible_facts.architecture }}):
          {{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}
          Build it on the oldest system of the lab, with the same kind of processor, and set lab_package or lab_binary.
