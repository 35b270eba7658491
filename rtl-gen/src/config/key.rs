//! One description of each key gives its parsing, its check, and its comment in the printed file.

use anyhow::{Result, bail};
use serde::{Serialize, de::DeserializeOwned};
use std::ops::RangeInclusive;
use toml::Value;

/// The top level of the file, or a `[table]` in it.
pub(super) trait Table {
    fn keys(&mut self) -> Vec<Key<'_>>;

    /// Refuses values that are each valid but conflict.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

type Setter<'a> = Box<dyn FnMut(&Value) -> bool + 'a>;

pub(super) struct Key<'a> {
    name: &'static str,
    meaning: &'static str,
    /// Completes "must be ...".
    rule: String,
    value: Option<Value>,
    set: Setter<'a>,
}

impl<'a> Key<'a> {
    pub fn new<T: Serialize + DeserializeOwned>(
        name: &'static str,
        field: &'a mut T,
        rule: impl Into<String>,
        valid: impl Fn(&T) -> bool + 'a,
    ) -> Self {
        let value = Value::try_from(&*field).ok();
        let set = move |value: &Value| {
            value
                .clone()
                .try_into()
                .ok()
                .filter(&valid)
                .map(|new| *field = new)
                .is_some()
        };
        Self {
            name,
            meaning: "",
            rule: rule.into(),
            value,
            set: Box::new(set),
        }
    }

    pub fn range(name: &'static str, field: &'a mut u32, range: RangeInclusive<u32>) -> Self {
        let rule = format!("a whole number from {} to {}", range.start(), range.end());
        Self::new(name, field, rule, move |value| range.contains(value))
    }

    pub fn power_of_two(
        name: &'static str,
        field: &'a mut u32,
        range: RangeInclusive<u32>,
    ) -> Self {
        let rule = format!("a power of two from {} to {}", range.start(), range.end());
        Self::new(name, field, rule, move |value| {
            value.is_power_of_two() && range.contains(value)
        })
    }

    pub fn flag(name: &'static str, field: &'a mut bool) -> Self {
        Self::new(name, field, "true or false", |_| true)
    }

    /// An enum, whose `rule` lists its names.
    pub fn choice<T: Serialize + DeserializeOwned>(
        name: &'static str,
        field: &'a mut T,
        rule: &str,
    ) -> Self {
        Self::new(name, field, rule, |_| true)
    }

    pub fn means(self, meaning: &'static str) -> Self {
        Self { meaning, ..self }
    }
}

/// Sets the keys that `given` has. `path` is what goes before a key's name in a message, and `tables` are
/// further names to suggest for a misspelt key.
pub(super) fn read(
    table: &mut dyn Table,
    given: &toml::Table,
    path: &str,
    tables: &[&'static str],
) -> Result<()> {
    let mut keys = table.keys();
    for (name, value) in given {
        if let Some(key) = keys.iter_mut().find(|key| key.name == name) {
            if !(key.set)(value) {
                bail!("`{path}{name} = {value}`: must be {}", key.rule);
            }
            continue;
        }
        let known: Vec<&str> = keys
            .iter()
            .map(|key| key.name)
            .chain(tables.iter().copied())
            .collect();
        let distance = |known: &&&str| strsim::damerau_levenshtein(known, &name.to_lowercase());
        let advice = match known
            .iter()
            .min_by_key(distance)
            .filter(|nearest| distance(nearest) <= 2)
        {
            Some(nearest) => format!("did you mean `{path}{nearest}`?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        bail!(
            "`{path}{} = {value}`: unknown key; {advice}",
            name.escape_debug()
        );
    }
    Ok(())
}

pub(super) fn write(table: &mut dyn Table) -> String {
    let entry = |key: Key| {
        let setting = key
            .value
            .map_or(format!("# {} is not set", key.name), |value| {
                format!("{} = {value}", key.name)
            });
        format!(
            "\n# {}\n# Must be {}.\n{setting}\n",
            key.meaning.replace('\n', "\n# "),
            key.rule
        )
    };
    table.keys().into_iter().map(entry).collect()
}
