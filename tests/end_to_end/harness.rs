use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::rig::Cluster;

pub const BINARY: &str = env!("CARGO_BIN_EXE_crisol");

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A command that none of this user's settings reach, least of all a cluster of theirs.
pub fn unconfigured(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if ["CRISOL_", "NATS_", "CLICOLOR"]
            .iter()
            .any(|ours| name.to_string_lossy().starts_with(ours))
        {
            command.env_remove(name);
        }
    }
    // A kept answer would hide the damage and the failures that these tests cause.
    command.env("CRISOL_NO_CACHE", "1");
    command
}

/// A scratch working folder, with its own data folder in `data`.
pub struct Workspace {
    folder: TempDir,
    /// Where its commands run, if not in their own process.
    pub server: Option<String>,
    _cluster: Option<Cluster>,
}

thread_local! {
    /// Gives each new workspace a cluster of its own, so that a scenario can be run on one unchanged.
    pub static IS_ON_CLUSTER: Cell<bool> = const { Cell::new(false) };
}

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {:.2000}\nstderr: {}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no `{text}` in stderr: {}", self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON: {}\n{}", self.out, self.err))
    }
}

impl Workspace {
    pub fn new() -> Self {
        let cluster = IS_ON_CLUSTER.get().then(|| Cluster::of(5));
        let server = cluster.as_ref().map(Cluster::url);
        Self { folder: tempfile::tempdir().unwrap(), server, _cluster: cluster }
    }

    pub fn at(cluster: &Cluster) -> Self {
        Self { server: Some(cluster.url()), ..Self::new() }
    }

    /// With the samples in `examples/` stored as `boe`.
    pub fn with_examples() -> Self {
        let workspace = Self::new();
        workspace
            .run(&["ingest", "boe", in_repository("examples/gazette").to_str().unwrap()])
            .exits(0);
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes `FOLDER/BOE-A-2030-NUMBER.xml`.
    pub fn write_document(&self, folder: &str, number: usize, date: &str, text: &str) {
        let xml = format!(
            "<documento><metadatos><identificador>BOE-A-2030-{number}</identificador><titulo>Acto {number}</titulo>\
             <fecha_publicacion>{date}</fecha_publicacion></metadatos><texto><p>{text}</p></texto></documento>"
        );
        self.write(&format!("{folder}/BOE-A-2030-{number}.xml"), xml);
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = unconfigured(program);
        command.current_dir(self.folder.path()).env("CRISOL_DATA", self.path("data"));
        command.envs(self.server.iter().map(|server| ("CRISOL_SERVER", server)));
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_json(&self, arguments: &[&str]) -> Ran {
        self.run(&[arguments, &["--format", "json"]].concat())
    }

    /// The JSON answer of a command that must succeed or match nothing.
    #[track_caller]
    pub fn ask(&self, arguments: &[&str]) -> Value {
        let ran = self.run_json(arguments);
        let matches_nothing = arguments[0] == "search" && ran.json()["total"] == 0;
        ran.exits(i32::from(matches_nothing)).json()
    }

    /// Added, replaced and unchanged.
    #[track_caller]
    pub fn ingest(&self, arguments: &[&str]) -> [u64; 3] {
        let summary = self.ask(&[&["ingest", "boe"], arguments].concat());
        ["added", "replaced", "unchanged"].map(|count| summary[count].as_u64().unwrap())
    }

    /// Every document of `boe` as its id and its text, in order.
    #[track_caller]
    pub fn contents(&self) -> Vec<String> {
        cells(&self.ask(&["search", "", "boe", "--all", "--with", "text"]), &["id", "text"])
    }

    /// The files below a folder of the workspace, relative to it, in order.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries =
            walkdir::WalkDir::new(self.path(folder)).sort_by_file_name().into_iter().flatten();
        // Any job adds to the history, and any export has a record.
        let history = self.path("data/history");
        let files = entries
            .filter(|entry| entry.file_type().is_file() && !entry.path().starts_with(&history))
            .filter(|entry| !entry.path().ends_with(".crisol-export/record.json"));
        files
            .map(|entry| entry.path().strip_prefix(self.path(folder)).unwrap().to_owned())
            .collect()
    }

    /// The stored files with an extension.
    pub fn stored(&self, folder: &str, extension: &str) -> Vec<PathBuf> {
        let folder = format!("data/datasets/boe/{folder}");
        let files = self
            .files(&folder)
            .into_iter()
            .filter(|file| file.extension().is_some_and(|e| e == extension));
        files.map(|file| self.path(&folder).join(file)).collect()
    }

    pub fn copy_in(&self, from: &Path, to: &str) {
        for entry in walkdir::WalkDir::new(from)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let name = entry.path().strip_prefix(from).unwrap().display();
            self.write(&format!("{to}/{name}"), fs::read(entry.path()).unwrap());
        }
    }
}

/// Each row as some of its cells, joined by `|`.
pub fn cells(answer: &Value, columns: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |row: &Value| {
        columns.iter().map(|&column| cell(&row[column])).collect::<Vec<_>>().join("|")
    };
    answer["rows"].as_array().unwrap().iter().map(row).collect()
}

/// What must not depend on where or how a question ran.
pub fn essence(answer: &Value) -> [&Value; 4] {
    ["searched", "total", "columns", "rows"].map(|key| &answer[key])
}

pub fn warning_codes(answer: &Value) -> Vec<&str> {
    answer["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["code"].as_str().unwrap())
        .collect()
}
