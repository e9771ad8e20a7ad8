- name: Install from the file
  when: grafana_deb != ''
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ grafana_deb | expanduser | realpath }}"
        dest: /var/cache/apt/archives/grafana.deb
        mode: "0644"

    - name: Install the package
      ansible.builtin.apt:
        deb: /var/cache/apt/archives/grafana.deb
        update_cache: true
        policy_rc_d: 101

- name: Install from the repository
  when: grafana_deb == ''
  block:
    - name: Fetch the repository's key
      ansible.builtin.get_url:
        url: "{{ grafana_repository }}/gpg-full.key"
        dest: /usr/share/keyrings/crisol-grafana.asc
        mode: "0644"

    - name: Add the repository
      ansible.builtin.copy:
        content: |
          deb [signed-by=/usr/share/keyrings/crisol-grafana.asc] {{ grafana_repository }} stable main
        dest: /etc/apt/sources.list.d/crisol-grafana.list
        mode: "0644"

    - name: Install Grafana
      ansible.builtin.apt:
        name: grafana
        update_cache: true
        policy_rc_d: 101
  rescue:
    - name: Stop, since Grafana cannot be fetched
      ansible.builtin.fail:
        msg: >-
          Grafana cannot be installed from {{ grafana_repository }}: {{ ansible_failed_result.msg }}.
          Set grafana_deb to a copy of its package, or lab_grafana to false.
