- name: Ask from one node
  run_once: true # noqa: run-once[task]
  when: not ansible_check_mode
  block:
    # The passwords go by stdin: Ansible would put `environment` on a command line.
    - name: Store a document as admin, and search for it as an analyst
      ansible.builtin.command:
        argv: [bash, -c, "{{ lookup('file', 'ask-the-cluster') }}", "-", "{{ lab_nats_urls }}", "{{ lab_analysts[0] }}"]
        stdin: |
          {{ lookup('file', lab_private ~ '/admin.password') }}
          {{ lookup('file', lab_private ~ '/' ~ lab_analysts[0] ~ '.password') }}
      no_log: true
      register: crisol_asked
      changed_when: false
      failed_when: false

    - name: Check the answer
      ansible.builtin.assert:
        that: crisol_asked.rc == 0
        success_msg: The cluster stored a document, and an analyst's search found it.
        fail_msg: "The cluster did not answer as it should: {{ crisol_asked.stderr }}"

    - name: Read the cluster's status
      ansible.builtin.set_fact:
        crisol_status: "{{ crisol_asked.stdout | from_json }}"

- name: Check that the cluster knows each node
  ansible.builtin.assert:
    that: crisol_name in crisol_status.rows | map(attribute='name')
    quiet: true
    fail_msg: "`crisol status` does not list {{ crisol_name }}. See `journalctl -u crisol-node` there."
  when: not ansible_check_mode
