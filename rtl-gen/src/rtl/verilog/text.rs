//! Lines of Verilog: indentation and wrapping.

const COLUMNS: usize = 110;

#[derive(Default)]
pub(super) struct Text {
    text: String,
}

impl Text {
    pub fn line(&mut self, depth: usize, line: &str) {
        let indent = "  ".repeat(depth);
        self.wrapped(&indent, &format!("{indent}    "), line, loosest_joint);
    }

    /// A line with a comment at its end.
    pub fn documented(&mut self, depth: usize, line: &str, doc: Option<&str>) {
        match doc {
            Some(doc) => self.text += &format!("{}{line}  // {doc}\n", "  ".repeat(depth)),
            None => self.line(depth, line),
        }
    }

    pub fn comment(&mut self, depth: usize, comment: &str) {
        let lead = format!("{}// ", "  ".repeat(depth));
        for paragraph in comment.split('\n') {
            self.wrapped(&lead, &lead, paragraph, |words| words.rfind(' '));
        }
    }

    /// `cut` chooses a space in as much of the text as fits.
    fn wrapped(
        &mut self,
        first_lead: &str,
        next_lead: &str,
        mut rest: &str,
        cut: fn(&str) -> Option<usize>,
    ) {
        let mut lead = first_lead;
        while let Some(cut) = rest.get(..=COLUMNS - lead.len()).and_then(cut) {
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

/// Where a hand would break `code`: inside the fewest brackets, after the weakest operator, and late in the line.
fn loosest_joint(code: &str) -> Option<usize> {
    let brackets = |text: &str, kinds: [char; 3]| text.matches(kinds).count() as isize;
    let joints = code.rmatch_indices(' ').map(|(at, _)| at);
    joints.min_by_key(|&at| {
        let before = &code[..at];
        let depth = brackets(before, ['(', '{', '[']) - brackets(before, [')', '}', ']']);
        let ends_condition =
            before.ends_with(')') && code[at + 1..].starts_with(char::is_alphabetic);
        let binding = [",", ":", "?", "|", "^", "&", "+", "-"]
            .iter()
            .position(|end| before.ends_with(end));
        (
            at < code.len() / 3,
            binding.is_none() && !ends_condition,
            depth,
            binding,
        )
    })
}
