//! The words of training frames and slots. A wide link's filler is zero here.

use super::geometry::Geometry;
use crate::bench::Words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    Mark,
    InvertedMark,
    Symbol(bool),
}

impl Pattern {
    pub fn word(self, geometry: &Geometry) -> u64 {
        match (self, geometry.is_wide()) {
            (Self::Mark, false) => 0xAAAA_AAAA_AAAA_60DE,
            (Self::InvertedMark, false) => 0xAAAA_AAAA_AAAA_9F21,
            (Self::Symbol(false), false) => 0xAAAA_AAAA_AAAA_AAAA,
            (Self::Symbol(true), false) => 0x5555_5555_5555_5555,
            (Self::Mark, true) => 0xD235_60DE,
            (Self::InvertedMark, true) => 0x2DCA_9F21,
            (Self::Symbol(false), true) => 0x1EB2,
            (Self::Symbol(true), true) => 0xE14D,
        }
    }

    /// A mask of the bits by which a receiver knows it.
    pub fn telling_bits(self, geometry: &Geometry) -> u64 {
        match self {
            Self::Mark | Self::InvertedMark if geometry.is_wide() => 0xFFFF_FFFF,
            _ => 0xFFFF,
        }
    }

    /// A mask of the bits of a word that are not filler.
    pub fn fixed_bits(self, geometry: &Geometry) -> u64 {
        match geometry.is_wide() {
            true => self.telling_bits(geometry),
            false => geometry.word_mask(),
        }
    }

    /// Whether a receiver takes `word` for it.
    #[inline]
    pub fn is_seen_in(self, geometry: &Geometry, word: u64) -> bool {
        (word ^ self.word(geometry)) & self.telling_bits(geometry) == 0
    }

    /// Whether `word` is it in every bit but the filler.
    pub fn is_intact_in(self, geometry: &Geometry, word: u64) -> bool {
        (word ^ self.word(geometry)) & self.fixed_bits(geometry) == 0
    }
}

/// The words that are due on the lanes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Template {
    pub words: Words,
    pub filler: Words,
}

impl Template {
    fn new(geometry: &Geometry, words: usize, pattern: impl Fn(usize) -> Pattern) -> Self {
        let (mut template, mask) = (Self::default(), geometry.word_mask());
        for index in 0..words {
            template.words[index] = pattern(index).word(geometry) & mask;
            template.filler[index] = !pattern(index).fixed_bits(geometry) & mask;
        }
        template
    }

    /// A bus that leaves nothing free.
    pub fn exactly(words: Words) -> Self {
        Self {
            words,
            filler: Words::ZERO,
        }
    }

    /// The bus that has `pattern` on every lane.
    pub fn of(geometry: &Geometry, pattern: Pattern) -> Self {
        Self::new(geometry, geometry.lanes, |_| pattern)
    }

    /// Word `index` of a training frame. Each lane adds its own number to `message`.
    pub fn of_frame(geometry: &Geometry, message: u32, index: usize) -> Self {
        let Some(bit) = index.checked_sub(1) else {
            return Self::of(geometry, Pattern::Mark);
        };
        let symbol = |lane| Pattern::Symbol((message | (lane as u32) << 3) >> bit & 1 == 1);
        Self::new(geometry, geometry.lanes, symbol)
    }

    /// The buses of a slot.
    pub fn of_slot(geometry: &Geometry) -> Self {
        let words = geometry.lanes * geometry.flit_clocks as usize;
        Self::new(geometry, words, |index| match index < geometry.lanes {
            true => Pattern::InvertedMark,
            false => Pattern::Symbol(false),
        })
    }

    pub fn matches(&self, words: &Words) -> bool {
        *words & !self.filler == self.words
    }

    /// With filler from `word`, which is not called where there is none.
    pub fn filled(&self, mut word: impl FnMut() -> u64) -> Words {
        self.words
            | Words(
                self.filler
                    .map(|mask| if mask == 0 { 0 } else { word() & mask }),
            )
    }
}

/// The bit that a word stands for, by majority.
pub(crate) fn symbol_bit(geometry: &Geometry, word: u64) -> bool {
    ((word ^ Pattern::Symbol(false).word(geometry)) as u16).count_ones() > 8
}

/// Whether a word is a symbol without damage.
pub(crate) fn is_symbol(geometry: &Geometry, word: u64) -> bool {
    Pattern::Symbol(symbol_bit(geometry, word)).is_seen_in(geometry, word)
}

/// Whether all of a word is what may stand at `index` in a frame.
pub(crate) fn is_intact(geometry: &Geometry, word: u64, index: usize) -> bool {
    let pattern = match index {
        0 => Pattern::Mark,
        _ => Pattern::Symbol(symbol_bit(geometry, word)),
    };
    pattern.is_intact_in(geometry, word)
}

#[test]
fn nothing_else_in_a_narrow_frame_comes_within_6_bits_of_a_mark() {
    use super::training::FRAME_WORDS;
    // These two messages put every pair of symbols together, and each on both sides of a mark.
    for message in [0x4000_00C1, 0x0000_00C0] {
        for width in [16, 32, 64] {
            let geometry = Geometry::new(1, width);
            let word = |i| Template::of_frame(&geometry, message, i % FRAME_WORDS).words[0];
            let bits: Vec<u16> = (0..=FRAME_WORDS)
                .map(word)
                .flat_map(|word| (0..width).map(move |b| (word >> b & 1) as u16))
                .collect();
            let mark = Pattern::Mark.word(&geometry) as u16;
            for window in bits.windows(16).take(FRAME_WORDS * width).skip(1) {
                let word = window.iter().rev().fold(0, |word, bit| word << 1 | bit);
                assert!(
                    (6..=10).contains(&(word ^ mark).count_ones()),
                    "{word:#06x}"
                );
            }
        }
    }
}
