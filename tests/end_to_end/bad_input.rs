use std::fs::{self, File};
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::harness::{Workspace, cells, warning_codes};

#[test]
pub fn each_bad_file_is_named_and_the_others_are_processed() {
    let workspace = Workspace::new();
    workspace.write_document("in", 1, "20300101", "sano");
    let sound = fs::read(workspace.path("in/BOE-A-2030-1.xml")).unwrap();
    workspace.write("in/cut.xml", &sound[..sound.len() - 20]);
    workspace.write("in/error.xml", "<!DOCTYPE html><html><body>502 Bad Gateway</body></html>");
    workspace.write(
        "in/laughs.xml",
        "<!DOCTYPE documento [<!ENTITY a 'ja'><!ENTITY b '&a;&a;'>]><documento>&b;</documento>",
    );
    workspace.write("in/latin.txt", b"sano\na\xf1o");
    workspace.write("in/not.xml.gz", &sound);
    File::create(workspace.path("in/sparse.xml")).unwrap().set_len(1 << 40).unwrap();
    let mut megabyte = GzEncoder::new(Vec::new(), Compression::fast());
    megabyte.write_all(&[b' '; 1 << 20]).unwrap();
    workspace.write("in/zbomb.xml.gz", megabyte.finish().unwrap().repeat(200));
    let causes = [
        ("cut.xml", "ends in the middle"),
        ("error.xml", "HTML page"),
        ("latin.txt", "line 2 is not valid UTF-8"),
        ("laughs.xml", "declares entities"),
        ("not.xml.gz", "gzip"),
        ("sparse.xml", "limit of 128 MiB"),
        ("zbomb.xml.gz", "limit of 128 MiB"),
    ];

    let [stored, in_place] = [&["ingest", "boe", "in"][..], &["search", "sano", "in", "--server="]]
        .map(|command| {
            let ran = workspace.run_json(command).exits(2);
            let answer = ran.json();
            let refused = answer["refused"].as_array().unwrap();
            assert_eq!(refused.len(), causes.len(), "{answer}");
            for (refusal, (file, cause)) in refused.iter().zip(causes) {
                assert_eq!(refusal["source"], format!("in/{file}"));
                assert!(
                    refusal["message"].as_str().unwrap().contains(cause) && ran.err.contains(file),
                    "{refusal}"
                );
            }
            answer
        });
    assert_eq!(stored["added"], 1);
    assert_eq!(
        (cells(&in_place, &["id"]), warning_codes(&in_place)),
        (vec!["BOE-A-2030-1".to_owned()], vec!["refused"; 7])
    );
    assert_eq!(workspace.ingest(&["in/latin.txt", "--encoding", "windows-1252"]), [1, 0, 0]);
    assert_eq!(cells(&workspace.ask(&["search", "año", "boe"]), &["id"]), ["latin.txt"]);
}

#[test]
pub fn an_ingest_of_nothing_readable_makes_no_dataset() {
    let workspace = Workspace::new();
    workspace.write("pictures/a.png", "x");
    workspace
        .run(&["ingest", "boe", "missing", "pictures", "pictures/a.png"])
        .exits(2)
        .says("missing: cannot read it")
        .says("pictures: it holds no file")
        .says("pictures/a.png: it is not a file of a kind");
    assert!(!workspace.path("data/datasets/boe").exists());
}

#[test]
fn a_bad_question_says_what_is_wrong_in_words_and_in_json() {
    let workspace = Workspace::with_examples();
    let (long, deep) = ("a".repeat(40_000), format!("{}a{}", "(".repeat(5000), ")".repeat(5000)));
    let wide = r"\p{Any}".repeat(4000);
    let cases: [(&[&str], &str, &str); 22] = [
        (&["search", "a", "BOE"], "unknown_dataset", "lowercase: `boe`"),
        (&["search", "a", "boe", "--encoding", "latin1"], "bad_request", "is for files"),
        (&["search", "-i", &wide, "boe"], "bad_pattern", "4000 wide classes"),
        (&["search", "año (BOE", "boe"], "bad_pattern", "position 5: unclosed group"),
        (&["search", "a", "boe", "--not", "(?=a)"], "bad_pattern", "look-around"),
        (&["search", r"(\w{1000}){1000}", "boe"], "bad_pattern", "too large"),
        (&["search", &long, "boe"], "bad_pattern", "over the limit"),
        (&["search", &deep, "boe"], "bad_pattern", "nested"),
        (&["search", "a", "nope"], "unknown_dataset", "the datasets are: boe"),
        (&["search", "a", "./nope"], "bad_input", "./nope: cannot read it"),
        (&["search", "a", "boe", "--by", "ministro"], "unknown_column", "department"),
        (&["search", "a", "boe", "--in", "_person"], "unknown_column", "--in"),
        (&["search", "a", "boe", "--from", "14/03/2015"], "bad_request", "year first"),
        (&["search", "a", "boe", "--from", "2016", "--to", "2015"], "bad_request", "swap them"),
        (&["search", "a", "boe", "--limit", "-1"], "bad_request", "-1"),
        (&["search", "a"], "bad_request", "SOURCE"),
        (&["report", "pardons", "boe", "--minister", "x"], "bad_request", "signatures"),
        (&["report", "indultos", "boe"], "bad_request", "pardons"),
        (&["ingest", "../boe", "."], "bad_request", "not a dataset name"),
        (&["ingest", "boe", ".", "--encoding", "morse"], "bad_request", "not a known encoding"),
        (&["describe", "nope"], "unknown_dataset", "nope"),
        (&["drop", "nope", "--yes"], "unknown_dataset", "nope"),
    ];
    for (arguments, code, words) in cases {
        let error = &workspace.run_json(arguments).exits(2).says(words).json()["error"];
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
        assert_eq!(workspace.run(arguments).exits(2).out, "");
    }
}
