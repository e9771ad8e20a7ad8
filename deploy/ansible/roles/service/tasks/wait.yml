- name: Wait for {{ service.name }}
  when: not ansible_check_mode
  block:
    - name: Ask after the health of {{ service.name }}
      ansible.builtin.uri:
        url: "{{ service.health }}"
        use_proxy: false
        # It asks on loopback, which a certificate of your own may not name, and sends no secret.
        validate_certs: false
      register: service_health
      until: service_health.status == 200
      retries: 30
      delay: 2
  rescue:
    - name: Read the log of {{ service.name }}
      ansible.builtin.command:
        argv: [journalctl, --unit, "{{ service.name }}", --lines, "15", --output, cat]
      register: service_log
      changed_when: false

    - name: Give up on {{ service.name }}
      ansible.builtin.fail:
        msg: "{{ [service.name ~ ' is not healthy. Its log ends:'] + service_log.stdout_lines }}"
