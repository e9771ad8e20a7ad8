"""What runs where in a lab."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

GROUP_SIZE = 4


def seat(nodes: list[str], seated: Mapping[str, str], named: Mapping[str, str]) -> dict[str, str]:
    """Hosts whose group the inventory does not name keep their seat, or take the first free one."""
    seats = {node: seated[node] for node in nodes if node in seated and node not in named}
    sizes = Counter([*seats.values(), *named.values()])
    for node in nodes:
        if node not in seats and node not in named:
            seats[node] = next(f"g{n}" for n in count() if sizes[f"g{n}"] < GROUP_SIZE)
            sizes[seats[node]] += 1
    return seats


def choose(always_on: list[str], chosen: list[str], wanted: int) -> list[str]:
    """Those that hold data come first, wherever the inventory now lists them."""
    kept = [host for host in chosen if host in always_on]
    return [*kept, *(host for host in always_on if host not in kept)][:wanted]


def lab_layout(
    earlier: Mapping[str, Any],
    inventory: Mapping[str, list[str]],
    hostvars: Mapping[str, Mapping[str, Any]],
    servers: int,
    binary: str,
) -> dict[str, Any]:
    nodes, always_on = list(inventory["crisol"]), list(inventory["always_on"])
    asked = {node: hostvars[node].get("crisol_group") for node in nodes}
    named = {node: str(group) for node, group in asked.items() if group not in (None, "")}
    seats = seat(nodes, earlier.get("seats", {}), named)
    return {
        "seats": seats,
        "groups": {node: seats.get(node) or named[node] for node in nodes},
        "servers": choose(always_on, earlier.get("servers", []), servers),
        "monitor": choose(always_on, [earlier.get("monitor", "")], 1)[0],
        "crawler": choose(nodes, always_on, 1)[0],
        "binary": binary,
        "rollout": earlier.get("rollout", 0) + (earlier.get("binary") != binary),
    }


def lab_addresses(hosts: list[str], hostvars: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    return {
        host: hostvars[host].get("lab_address") or hostvars[host].get("ansible_host") or host
        for host in hosts
    }


def lab_waves(hosts: list[str], groups: Mapping[str, str]) -> list[list[str]]:
    """A group at a time. A lone group goes a host at a time, or nobody would be left to answer."""
    waves: dict[str, list[str]] = {}
    for host in hosts:
        waves.setdefault(groups[host], []).append(host)
    return list(waves.values()) if len(waves) > 1 else [[host] for host in hosts]


def lab_endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def lab_unit_word(word: object) -> str:
    """One argument of a systemd command, with nothing in it expanded."""
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}
    return '"' + "".join(escapes.get(letter, letter) for letter in str(word)) + '"'


def lab_webhooks_apart(options: list[object]) -> dict[str, list[str]]:
    """A webhook's address is a secret, and any user can read a command's options."""
    webhooks, others, words = [], [], map(str, options)
    for word in words:
        name, has_value, value = word.partition("=")
        if name == "--webhook":
            webhooks.append(value if has_value else next(words, ""))
        else:
            others.append(word)
    return {"webhooks": webhooks, "others": others}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        offered: list[Callable[..., object]]
        offered = [lab_layout, lab_addresses, lab_waves, lab_endpoint, lab_unit_word]
        offered.append(lab_webhooks_apart)
        return {function.__name__: function for function in offered}
