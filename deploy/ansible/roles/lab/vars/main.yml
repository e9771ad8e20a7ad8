lab_source: "{{ (playbook_dir ~ '/../..') | realpath }}"
lab_state: "{{ lab_state_dir | expanduser | realpath }}"
lab_private: "{{ lab_state }}/private"
# No analyst's name starts with an underscore.
lab_metrics_token: "{{ lookup('file', lab_private ~ '/_metrics.password') }}"
lab_nats_urls: >-
  {{ lab_layout.servers | map('extract', lab_addresses) | map('lab_endpoint', lab_nats_port)
     | map('regex_replace', '^', 'tls://') | join(',') }}
lab_absent: "{{ groups.lab_off | default([]) }}"
lab_earlier: >-
  {{ lookup('file', lab_state ~ '/layout.json') | from_json if (lab_state ~ '/layout.json') is file else {} }}
lab_opened: "{{ lab_state }}/package"
