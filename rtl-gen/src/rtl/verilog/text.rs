//! Lines of Verilog: indentation and wrapping.

const COLUMNS: usize = 110;

#[derive(Default)]
pub(super) struct Text {
    text: String,
}

impl Text {
    pub fn line(&mut self, depth: usize, line: &str) {
        let indent = "  ".repeat(depth);
        self.wrapped(&indent, &format!("{indent}    "), line);
    }

    /// A line with a comment at its end, or above it if that is too long.
    pub fn documented(&mut self, depth: usize, line: &str, doc: Option<&str>) {
        match doc {
            Some(doc) if 2 * depth + line.len() + doc.len() + 5 <= COLUMNS => {
                self.line(depth, &format!("{line}  // {doc}"))
            }
            Some(doc) => {
                self.comment(depth, doc);
                self.line(depth, line);
            }
            None => self.line(depth, line),
        }
    }

    pub fn comment(&mut self, depth: usize, comment: &str) {
        let lead = format!("{}// ", "  ".repeat(depth));
        for paragraph in comment.split('\n') {
            self.wrapped(&lead, &lead, paragraph);
        }
    }

    fn wrapped(&mut self, first_lead: &str, next_lead: &str, mut rest: &str) {
        let mut lead = first_lead;
        while lead.len() + rest.len() > COLUMNS {
            let spaces = rest.match_indices(' ').map(|(at, _)| at);
            let Some(cut) = spaces.take_while(|at| lead.len() + at <= COLUMNS).last() else {
                break;
            };
            self.text += &format!("{lead}{}\n", rest[..cut].trim_end());
            (lead, rest) = (next_lead, &rest[cut + 1..]);
        }
        self.text += format!("{lead}{rest}").trim_end();
        self.text.push('\n');
    }

    pub fn blank(&mut self) {
        let last = self.text.lines().next_back().unwrap_or("");
        if !last.is_empty()
            && !last.starts_with("`ifdef")
            && !last.ends_with('(')
            && !last.trim_start().starts_with("//")
        {
            self.text.push('\n');
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}
