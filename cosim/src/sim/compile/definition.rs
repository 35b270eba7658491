//! Finds the definitions of modules in Verilog text.

use std::ops::Range;

use regex_lite::{Captures, Regex};

use super::Sources;

pub(super) struct Definition {
    pub file: usize,
    pub name: String,
    /// Where the name and the body are in the file.
    pub name_at: Range<usize>,
    pub body_at: Range<usize>,
    /// What is between the brackets of the header.
    pub ports: String,
    /// The directions and widths, where the header has only names.
    pub declarations: String,
}

impl Definition {
    /// Those whose names match `pattern`, and that have no parameters.
    pub fn all(sources: &Sources, pattern: &str) -> Vec<Self> {
        let module = regex(&format!(
            r"(?s)\bmodule\s+({pattern})\s*\((.*?)\)\s*;(.*?)\bendmodule\b"
        ));
        let declaration = regex(r"\b(input|output)\b[^;]*;");
        let mut found = Vec::new();
        let name = regex(&format!(r"module\s+{pattern}"));
        let files = sources.files.iter().enumerate();
        for (file, (_, text)) in files.filter(|(_, (_, text))| name.is_match(text)) {
            for parts in module.captures_iter(&without_comments(text)) {
                let place = |group| parts.get(group).map_or(0..0, |it| it.range());
                let declarations = declaration.find_iter(&parts[3]).map(|it| it.as_str());
                let has_directions = regex(r"\binput\b").is_match(&parts[2]);
                found.push(Self {
                    file,
                    name: parts[1].into(),
                    name_at: place(1),
                    body_at: place(3),
                    ports: parts[2].split_whitespace().collect::<Vec<_>>().join(" "),
                    declarations: declarations.filter(|_| !has_directions).collect(),
                });
            }
        }
        found
    }

    pub fn has_ports(&self, names: &[&str]) -> bool {
        let words: Vec<_> = self.ports.split([' ', ',', ']']).collect();
        names.iter().all(|name| words.contains(name))
    }

    /// The names of its inputs, if the header declares each by itself.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        let ports = self.ports.split(',').map(str::trim);
        let inputs = ports.filter(|port| port.starts_with("input "));
        inputs.filter_map(|port| port.rsplit([' ', ']']).next())
    }
}

/// Spaces take the place of comments, so that all else keeps its offset.
pub(super) fn without_comments(text: &str) -> String {
    let blank = |comment: &Captures| " ".repeat(comment[0].len());
    let comment = regex(r"//.*|(?s:/\*.*?\*/)");
    comment.replace_all(text, blank).into_owned()
}

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are fixed, and names are identifiers")
}
