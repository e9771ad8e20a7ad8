galaxy_info:
  standalone: false
  author: Crisol
  description: The plan, the secrets and the settings that the other roles share
  license: MIT
  min_ansible_version: "2.14"
  platforms: [{name: Debian, versions: [all]}, {name: Ubuntu, versions: [all]}]
dependencies: []
