//! The static data, and what its hierarchies of classes and properties entail.

use std::fmt::Write;
use std::io::Read;
use std::path::PathBuf;

use crisol_inputs::Inputs;
use crisol_messages::streams::BACKGROUND_BYTES_MAX;
use crisol_messages::{Error, ErrorCode, Reading, Result};
use oxrdf::Triple;
use oxrdf::vocab::{rdf, rdfs};
use oxrdfio::{RdfFormat, RdfParser};
use oxttl::TurtleParser;
use rustc_hash::FxHashMap;

use crate::evaluate::graph::Graph;
use crate::input::{BASE, Origin, scoped};
use crate::term::{Dictionary, encode, intern};

const EXTENSIONS: [&str; 10] =
    ["ttl", "nt", "nq", "nquads", "trig", "n3", "rdf", "owl", "xml", "jsonld"];
/// Bounds the ancestors of all classes, and the triples with what they entail.
const ENTAILED_MAX: usize = 10_000_000;

/// All the triples of these files, in any of their graphs, as N-Triples.
pub fn read_background(paths: &[PathBuf], reading: &Reading) -> Result<String> {
    let (files, tally) = Inputs::find(paths, &EXTENSIONS, reading)?.into_files();
    if let Some(refusal) = tally.refused.first() {
        return Err(Error::bad_input(format!("{}: {}", refusal.source, refusal.message)));
    }
    let mut text = String::new();
    for (place, file) in files.iter().enumerate() {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::bad_input(format!("{}: {cause}", file.path.display()))
        };
        let (mut source, bytes_before) = (Vec::new(), text.len());
        (Origin::File(file.path.clone()).open(reading)?.take(BACKGROUND_BYTES_MAX as u64 + 1))
            .read_to_end(&mut source)
            .map_err(|cause| refuse(&cause))?;
        check_size(source.len())?;
        let format = match file.extension().as_str() {
            // Ontology editors save either syntax under these.
            "owl" | "rdf" if !is_xml(&source) => RdfFormat::Turtle,
            "owl" => RdfFormat::RdfXml,
            "nquads" => RdfFormat::NQuads,
            other => RdfFormat::from_extension(other).unwrap_or(RdfFormat::Turtle),
        };
        let parser = RdfParser::from_format(format).with_base_iri(BASE).map_err(Error::internal)?;
        for quad in parser.for_slice(&source) {
            let quad = scoped(quad.map_err(|cause| refuse(&cause))?, &format!("s{place}"));
            let _ = writeln!(text, "{} .", Triple::from(quad));
            check_size(text.len())?;
        }
        if text.len() == bytes_before {
            return Err(refuse(&"it holds no triple; fill it, or leave it out of --static"));
        }
    }
    Ok(text)
}

fn is_xml(source: &[u8]) -> bool {
    let starts: [&[u8]; 3] = [b"<?xml", b"<!", b"<rdf:"];
    starts.iter().any(|start| source.trim_ascii_start().starts_with(start))
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= BACKGROUND_BYTES_MAX {
        return Ok(());
    }
    let limit = BACKGROUND_BYTES_MAX >> 20;
    Err(too_large(&format!("is over the limit of {limit} MiB, as N-Triples")))
}

fn too_large(how: &str) -> Error {
    Error::new(ErrorCode::TooLarge, format!("the static data {how}"))
        .hint("give --static only what the query needs")
}

fn check_entailed(count: usize) -> Result<()> {
    if count > ENTAILED_MAX {
        return Err(too_large(&format!("entails over {ENTAILED_MAX} triples")));
    }
    Ok(())
}

/// All that each term lies below, but itself.
type Ancestors = FxHashMap<u32, Vec<u32>>;

#[derive(Default)]
pub(crate) struct Background {
    pub(crate) terms: Dictionary<Box<str>>,
    pub(crate) graph: Graph,
    classes: Ancestors,
    properties: Ancestors,
    rdf_type: String,
}

impl Background {
    pub(crate) fn parse(turtle: &str) -> Result<Self> {
        check_size(turtle.len())?;
        let (mut terms, mut triples) = (Dictionary::default(), Vec::new());
        for triple in TurtleParser::new().for_slice(turtle) {
            let Triple { subject, predicate, object } =
                triple.map_err(|cause| Error::bad_input(format!("the static data: {cause}")))?;
            let encoded = [encode(subject), encode(predicate), encode(object)];
            triples.push(encoded.map(|term| intern(&mut terms, &term)));
        }
        let [class_of, property_of] = [rdfs::SUB_CLASS_OF, rdfs::SUB_PROPERTY_OF]
            .map(|relation| intern(&mut terms, &encode(relation)));
        let mut background = Self {
            classes: ancestors(&triples, class_of)?,
            properties: ancestors(&triples, property_of)?,
            rdf_type: encode(rdf::TYPE),
            terms,
            graph: Graph::default(),
        };
        let mut entailed = Vec::with_capacity(triples.len());
        for [subject, predicate, object] in triples {
            let terms = &background.terms;
            let id = |term: &str| terms.get_index_of(term).map(|id| id as u32);
            background.entail(&terms[predicate as usize], &terms[object as usize], |p, o| {
                entailed.extend(id(p).zip(id(o)).map(|(p, o)| [subject, p, o]));
            });
            check_entailed(entailed.len())?;
        }
        background.graph = Graph::new(entailed);
        Ok(background)
    }

    /// Gives the predicate and object of a triple, and of each that follows from it.
    pub(crate) fn entail(&self, predicate: &str, object: &str, mut give: impl FnMut(&str, &str)) {
        for predicate in self.with_ancestors(&self.properties, predicate) {
            give(predicate, object);
            if predicate == self.rdf_type {
                for class in self.with_ancestors(&self.classes, object).skip(1) {
                    self.with_ancestors(&self.properties, predicate).for_each(|it| give(it, class));
                }
            }
        }
    }

    /// Each property that lies below another, with that other.
    pub(crate) fn subproperties(&self) -> impl Iterator<Item = (&str, &str)> {
        let term = |id: &u32| &*self.terms[*id as usize];
        (self.properties.iter())
            .flat_map(move |(below, above)| above.iter().map(move |it| (term(below), term(it))))
    }

    fn with_ancestors<'a>(
        &'a self,
        ancestors: &'a Ancestors,
        term: &'a str,
    ) -> impl Iterator<Item = &'a str> {
        let id = if ancestors.is_empty() { None } else { self.terms.get_index_of(term) };
        let above = id.and_then(|id| ancestors.get(&(id as u32))).into_iter().flatten();
        std::iter::once(term).chain(above.map(|&id| &*self.terms[id as usize]))
    }
}

fn ancestors(triples: &[[u32; 3]], relation: u32) -> Result<Ancestors> {
    let mut parents = Ancestors::default();
    for &[child, _, parent] in triples.iter().filter(|triple| triple[1] == relation) {
        parents.entry(child).or_default().push(parent);
    }
    let (mut ancestors, mut count) = (Ancestors::default(), 0);
    for &child in parents.keys() {
        let (mut found, mut visited) = (Dictionary::from_iter([child]), 0);
        while let Some(next) = found.get_index(visited) {
            found.extend(parents.get(next).into_iter().flatten().copied());
            visited += 1;
        }
        count += found.len();
        check_entailed(count)?;
        ancestors.insert(child, found.into_iter().skip(1).collect());
    }
    Ok(ancestors)
}
