# No message here quotes a value, since the variables hold the bucket's keys.
- name: Check the bucket's address and variables
  ansible.builtin.assert:
    that:
      - crisol_objects is match('s3://[A-Za-z0-9._-]+(/|$)')
      - crisol_objects_variables is mapping and crisol_objects_variables | length > 0
      - crisol_objects_variables | reject('match', 'AWS_[A-Z0-9_]+$') | list == []
      - (crisol_objects ~ crisol_objects_variables.values() | join) is not search('[\\x00-\\x1f]')
    quiet: true
    fail_msg: >-
      crisol_objects must be s3://BUCKET/PREFIX, and crisol_objects_variables must give AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
      and any other AWS_* variable. None can hold a line break or another control character.
  when: crisol_objects | length > 0
