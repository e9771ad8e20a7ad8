- name: Check the ports and the folder
  ansible.builtin.import_role:
    name: service
    tasks_from: preflight
  vars:
    service: "{{ nats_service }}"

- name: Read how the server was set up
  ansible.builtin.slurp:
    path: "{{ item }}"
  loop: ["{{ nats_data_dir }}/servers", /etc/crisol-nats/ca.pem]
  register: nats_earlier
  failed_when: false

# A server that joins a cluster deletes the streams that the cluster does not know.
- name: Check that the data is from as many servers
  ansible.builtin.assert:
    that: nats_earlier.results[0].content | b64decode | int == lab_layout.servers | length
    quiet: true
    fail_msg: >-
      The data in {{ nats_data_dir }} is from another number of NATS servers, and NATS could delete it.
      Put lab_nats_servers back, or back up, run remove.yml with lab_remove_data=true, deploy and restore.
  when: nats_earlier.results[0].content is defined

- name: Check that the secrets are this lab's
  ansible.builtin.assert:
    that: nats_earlier.results[1].content | b64decode | trim == lookup('file', lab_state ~ '/ca.pem') | trim
    quiet: true
    fail_msg: >-
      {{ inventory_hostname }} was set up with another authority than that in {{ lab_state }}.
      Put the folder of the first run there. If it is lost, add -e nats_replace_ca=true and hand out new logins.
  when: nats_earlier.results[1].content is defined and not nats_replace_ca | bool
