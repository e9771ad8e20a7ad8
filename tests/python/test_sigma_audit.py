"""Rules in Sysmon's names, on the events of the Security log."""

import pytest
from logs import codes, event, fired, rule

RUN = r"\REGISTRY\MACHINE\SOFTWARE\Microsoft\Windows\CurrentVersion\Run"
CHANGE = {
    "SubjectLogonId": "0x3e7",
    "ObjectName": RUN,
    "ObjectValueName": "Ayudante",
    "OperationType": "%%1905",
    "NewValue": r"C:\Temp\ayudante.exe",
    "ProcessName": r"C:\Windows\regedit.exe",
}


def change(record, **fields):
    return event(record, 0, 4657, **CHANGE | fields)


@pytest.mark.parametrize("source", [{"category": "process_creation"}, {"service": "security"}])
def test_a_new_process_has_sysmons_names(desk, source):
    fields = {"NewProcessName": "a.exe", "ParentProcessName": "b.exe", "TargetLogonId": "0x3e7"}
    events = [event(at, 0, 4688, SubjectLogonId=it, **fields) for at, it in enumerate(["0x3e7", 7])]
    selection = {"Image": "a.exe", "ParentImage": "b.exe", "LogonId": "0x3e7"}
    assert fired(desk.detect(events, rule("it", selection, logsource=source))) == [("it", 0)]


def test_a_security_event_keeps_its_own_field_of_such_a_name(desk):
    rules = rule("it", {"LogonID": "0x9"}, logsource={"service": "security"})
    assert fired(desk.detect([event(1, 0, 4778, LogonID="0x9")], rules)) == [("it", 1)]


@pytest.mark.parametrize(
    "operations",
    [
        ["%%1904", "%%1905", "%%1906"],
        [
            "New registry value created",
            "Existing registry value modified",
            "Registry value deleted",
        ],
    ],
)
def test_each_registry_category_takes_its_operations(desk, operations):
    selection = {"TargetObject|endswith": r"\Run", "Image|endswith": r"\regedit.exe"}
    selection |= {"Details|contains": "ayudante", "LogonId": "0x3e7"}
    rules = "".join(
        rule(name, selection, logsource={"category": f"registry_{name}"})
        for name in ["add", "set", "event", "delete", "rename"]
    )
    events = [change(at, OperationType=it) for at, it in enumerate(operations)]
    answer = desk.detect([*events, event(9, 0, 4663, **CHANGE)], rules)
    assert (fired(answer), codes(answer)) == (
        [("add", 0), ("event", 0), ("event", 1), ("set", 1)],
        [],
    )


@pytest.mark.parametrize(
    ("fields", "selection"),
    [
        ({}, {"TargetObject": RUN}),
        ({}, {"TargetObject": r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\Run\Ayudante"}),
        ({"ObjectValueName": ""}, {"TargetObject|endswith": r"\Run\(Default)"}),
        (
            {"ObjectName": r"\REGISTRY\USER\S-1-5-18\A"},
            {"TargetObject": r"HKU\S-1-5-18\A\Ayudante"},
        ),
        (
            {"ObjectName": r"\REGISTRY\MACHINE\SYSTEM\ControlSet001\Services"},
            {"TargetObject|startswith": r"HKLM\System\CurrentControlSet\Services"},
        ),
        ({"NewValueType": "%%1876", "NewValue": 26}, {"Details": "DWORD (0x0000001a)"}),
        ({"NewValueType": "%%1876", "NewValue": 26}, {"Details": 26}),
    ],
)
def test_keys_and_values_match_as_either_log_spells_them(desk, fields, selection):
    other = change(2, ObjectName=r"\REGISTRY\A", NewValueType="%%1873", NewValue="27")
    rules = rule("it", selection, logsource={"category": "registry_set"})
    assert fired(desk.detect([change(1, **fields), other], rules)) == [("it", 1)]


def test_a_rule_that_needs_what_only_sysmon_records_is_not_tried(desk):
    detection = {
        "a": {"TargetObject|contains": "Run"},
        "b": {"User": "x"},
        "condition": "a and not b",
    }
    rules = rule("it", detection=detection, logsource={"category": "registry_set"})
    sysmon = event(2, 0, 13, "Microsoft-Windows-Sysmon/Operational", TargetObject="Run", User="y")
    answer = desk.detect([change(1), sysmon], rules)
    assert (fired(answer), codes(answer)) == ([("it", 2)], ["rules_need_sysmon"])
    assert codes(desk.detect([sysmon, event(3, 0, 4624)], rules)) == []
