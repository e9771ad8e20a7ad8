galaxy_info:
  standalone: false
  author: Crisol
  description: A Prometheus that watches Crisol
  license: MIT
  min_ansible_version: "2.14"
  platforms: [{name: Debian, versions: [all]}, {name: Ubuntu, versions: [all]}]
dependencies: [{role: lab}]
