//! Outcomes as JUnit XML, for CI servers.

use std::io::Result;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::runner::{Outcome, Verdict};

/// `describe` gives the full text of a failure.
pub(super) fn report(
    outcomes: &[Outcome],
    describe: impl Fn(&Outcome) -> String,
) -> Result<Vec<u8>> {
    let count = |verdict| {
        outcomes
            .iter()
            .filter(|it| it.verdict == verdict)
            .count()
            .to_string()
    };
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuite")
        .with_attributes([
            ("name", "cosim"),
            ("tests", &outcomes.len().to_string()),
            ("failures", &count(Verdict::Failed)),
            ("skipped", &count(Verdict::Skipped)),
            ("errors", "0"),
        ])
        .write_inner_content(|xml| outcomes.iter().try_for_each(|it| case(xml, it, &describe)))?;
    Ok(xml.into_inner())
}

fn case(
    xml: &mut Writer<Vec<u8>>,
    outcome: &Outcome,
    describe: impl Fn(&Outcome) -> String,
) -> Result<()> {
    let (name, time) = (
        format!("seed {}", outcome.seed),
        format!("{:.3}", outcome.seconds),
    );
    let attributes = [
        ("classname", &*outcome.scenario),
        ("name", &name),
        ("time", &time),
    ];
    let element = xml.create_element("testcase").with_attributes(attributes);
    let (kind, text) = match outcome.verdict {
        Verdict::Passed => return element.write_empty().map(drop),
        Verdict::Skipped => ("skipped", outcome.message.clone()),
        Verdict::Failed => ("failure", describe(outcome)),
    };
    let summary = outcome.message.lines().next().unwrap_or_default();
    element.write_inner_content(|xml| {
        let detail = xml
            .create_element(kind)
            .with_attribute(("message", summary));
        detail.write_text_content(BytesText::new(&text)).map(drop)
    })?;
    Ok(())
}
