argument_specs:
  install:
    short_description: Give a service its user, folders and unit
    options:
      service:
        description: What each role says of its service, in its vars/main.yml.
        type: dict
        required: true
        options:
          name: {description: "Of the unit, its user, and its folder in /etc.", type: str, required: true}
          description: {description: For `systemctl status`., type: str, required: true}
          command: {description: The program and its arguments., type: list, required: true}
          data: {description: The one folder that it can write., type: str, required: true}
          ports: {description: Where it listens., type: list, required: true}
          health: {description: An address that gives 200 once it works., type: str, required: true}
          settings: {description: More lines for the unit., type: dict, required: true}
