# No message here quotes a value, since crisol_smtp holds a password.
- name: Check that mail has a sender
  ansible.builtin.assert:
    that: crisol_mail_from | length > 0 or not crisol_smtp
    quiet: true
    fail_msg: crisol_smtp needs crisol_mail_from, the address that mail comes from.

- name: Check that the watch's mail has a server
  ansible.builtin.assert:
    that: crisol_smtp | length > 0 or crisol_watch_options | map('string') | select('match', '--mail(=|$)') | list == []
    quiet: true
    fail_msg: "`--mail` in crisol_watch_options needs crisol_smtp."
  when: crisol_watch_dir | length > 0

# In an environment file, systemd does not read JSON's escapes for control characters.
- name: Check the addresses for messages
  ansible.builtin.assert:
    that:
      - not crisol_smtp or crisol_smtp is match('smtp[a-z+]*://.')
      - not crisol_console_url or crisol_console_url is match('https?://.')
      - (crisol_smtp ~ crisol_mail_from ~ crisol_console_url) is not search('[\\x00-\\x1f]')
    quiet: true
    fail_msg: >-
      crisol_smtp must be a URL such as smtps://user:password@mail.example.org, and crisol_console_url one such as
      https://lab2:8642. Neither they nor crisol_mail_from can hold a line break or another control character.
