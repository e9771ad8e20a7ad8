use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::harness::{BINARY, Ran, Workspace};

const FORMATS: [&str; 4] = ["table", "json", "jsonl", "csv"];

/// What a terminal of 100 columns receives.
fn on_a_terminal(workspace: &Workspace, arguments: &str) -> String {
    let script =
        "import pty, sys; pty.spawn(['sh', '-c', 'stty cols 100 rows 40; ' + sys.argv[1]])";
    let mut python = workspace.program("python3");
    python
        .args(["-c", script, &format!("'{BINARY}' {arguments}")])
        .env("TERM", "xterm")
        .env_remove("NO_COLOR");
    Ran::from(python.output().unwrap()).exits(0).out
}

#[test]
pub fn every_format_has_the_same_rows_and_says_when_it_cuts() {
    let workspace = Workspace::with_examples();
    let [table, json, jsonl, csv] = FORMATS.map(|format| {
        workspace.run(&["search", "indulta", "boe", "--limit", "2", "--format", format]).exits(0)
    });
    let rows: Vec<Value> =
        jsonl.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(json.json()["rows"], Value::from(rows.clone()));
    let mut reader = csv::Reader::from_reader(csv.out.as_bytes());
    let names = reader.headers().unwrap().clone();
    let records: Vec<Value> =
        reader.records().map(|record| names.iter().zip(&record.unwrap()).collect()).collect();
    assert_eq!(records, rows);

    let notice = "showing the first 2 of 3 rows; --all shows them all";
    assert!(
        table.out.ends_with(&format!("3 of 8 documents, {notice}\n"))
            && !table.out.contains('\u{1b}'),
        "{}",
        table.out
    );
    assert!(
        jsonl.err.contains(notice) && csv.err.contains(notice) && json.json()["truncated"] == true
    );
}

#[test]
pub fn a_terminal_gets_highlights_and_bars() {
    let workspace = Workspace::with_examples();
    let hits = on_a_terminal(&workspace, "search -w mar boe");
    assert!(
        hits.contains("de martes a domingo, salvo con \u{1b}[31m\u{1b}[1mmar\u{1b}[0m gruesa."),
        "{hits:?}"
    );
    assert!(hits.contains("1 of 8 documents"));
    let bars = on_a_terminal(&workspace, "search e boe --by year");
    let lengths: Vec<usize> =
        bars.lines().map(|line| line.matches('█').count()).filter(|&blocks| blocks > 0).collect();
    assert_eq!(lengths, [19, 33], "{bars}");
}

#[test]
fn a_documents_control_characters_and_formulas_stay_text() {
    let workspace = Workspace::new();
    let nasty = "=HYPERLINK(1) \u{1b}]0;título\u{7} \u{9b}2J \u{7f} \u{202e} aguja";
    workspace.write("in/=a\u{1b}[2J.txt", nasty);
    workspace.write("in/b\u{1b}[2J.xml", "<x\u{9b}/>");
    let is_harmful = |c: char| "\u{1b}\u{7}\u{9b}\u{7f}\u{202e}".contains(c);
    // Only the source keeps the character that turns text round.
    let [_, json, _, csv] = FORMATS.map(|format| {
        let ran =
            workspace.run(&["search", "=.*aguja", "in", "--in=xml", "--format", format]).exits(2);
        assert!(!ran.out.contains(is_harmful) && !ran.err.contains(is_harmful), "{format}");
        ran
    });
    assert_eq!(json.json()["rows"][0]["match"], nasty);
    let record = csv::Reader::from_reader(csv.out.as_bytes()).records().next().unwrap().unwrap();
    assert_eq!(record.iter().filter(|cell| cell.starts_with("'=")).count(), 4, "{record:?}");

    let ours = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
    let shown = on_a_terminal(&workspace, "search '=.*aguja' in --in=xml");
    assert!(
        shown.contains("aguja") && !ours.replace_all(&shown, "").contains(is_harmful),
        "{shown:?}"
    );
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let workspace = Workspace::new();
    workspace.write("in/a.txt", "palabra\n".repeat(20_000));
    for format in FORMATS {
        let mut search =
            workspace.command(&["search", "-o", "palabra", "in", "--all", "--format", format]);
        let mut running = search.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        running.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        assert_eq!(Ran::from(running.wait_with_output().unwrap()).exits(0).err, "", "{format}");
    }
}

#[test]
fn bash_completes_options() {
    let workspace = Workspace::new();
    workspace.write("completions.bash", workspace.run(&["completions", "bash"]).exits(0).out);
    let script = "source completions.bash; COMP_WORDS=(crisol search --ignore-a); COMP_CWORD=2; \
                  _crisol crisol --ignore-a search; echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        Ran::from(workspace.program("bash").args(["-c", script]).output().unwrap()).out,
        "--ignore-accents\n"
    );
}
