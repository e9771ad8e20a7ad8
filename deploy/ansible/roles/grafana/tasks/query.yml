# Grafana calls itself healthy even if its data source has no plugin, or cannot reach Prometheus.
- name: Ask the data source a query
  block:
    # Failed logins lock the account, so none is repeated.
    - name: Ask how many nodes Prometheus scrapes
      ansible.builtin.uri:
        url: https://127.0.0.1:{{ lab_grafana_port }}/api/ds/query
        # A certificate that was supplied need not name loopback.
        validate_certs: "{{ lab_ca_cert == '' }}"
        ca_path: "{{ grafana_secrets }}/ca.pem"
        use_proxy: false
        url_username: admin
        url_password: "{{ lookup('file', lab_private ~ '/grafana.password') }}"
        force_basic_auth: true
        method: POST
        body_format: json
        body:
          from: now-5m
          to: now
          queries:
            - {refId: A, datasource: {uid: crisol-prometheus}, expr: 'count(up{job="crisol"})', instant: true}
        status_code: [200, 401]
      register: grafana_reply
      until: grafana_reply.status == 401 or grafana_reply.json.results.A.frames[0].data['values'][1][0] is defined
      retries: 20
      delay: 3
  rescue:
    - name: Stop, since the dashboards would be empty
      ansible.builtin.fail:
        msg: >-
          Grafana is up, but its data source does not answer a query: {{ grafana_reply.json | default(grafana_reply.msg) }}.
          See `journalctl -u grafana-server` on {{ inventory_hostname }}.

- name: Say that the data source was not checked
  ansible.builtin.debug:
    msg: >-
      Warning: Grafana's data source was not checked, since its password has been changed.
      Put the new one in {{ lab_private }}/grafana.password.
  when: grafana_reply.status == 401
