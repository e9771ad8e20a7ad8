galaxy_info:
  standalone: false
  author: Crisol
  description: What the lab's systemd services have in common
  license: MIT
  min_ansible_version: "2.14"
  platforms: [{name: Debian, versions: [all]}, {name: Ubuntu, versions: [all]}]
dependencies: []
