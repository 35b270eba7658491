//! From the syntax tree to bits. Wiring and bitwise operators are followed bit by bit; each result
//! of any other operator depends on all of its operands.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anyhow::{Context, Result, bail};

use super::tree::Tree;
use super::{Bit, Kind, Netlist, Node, Variable};

const CONSTANT: Bit = 0;

pub(super) fn flatten(root: &Tree, top: &str) -> Result<Netlist> {
    let modules = root.children.iter().filter(|it| it.kind == "module");
    let mut builder = Builder {
        modules: modules.map(|it| (it.name.as_str(), it)).collect(),
        netlist: Netlist {
            nodes: Vec::new(),
            variables: Vec::new(),
        },
    };
    builder.gate(Vec::new());
    for (name, (direction, bits)) in builder.module(top, "")?.variables {
        for bit in bits {
            match direction {
                "input" => builder.netlist.nodes[bit].kind = Kind::Input,
                "output" => {
                    let port = builder.declare(name.into(), top, 1).start;
                    builder.netlist.nodes[port].kind = Kind::Output;
                    builder.netlist.nodes[port].inputs.push(bit);
                }
                _ => {}
            }
        }
    }
    Ok(builder.netlist)
}

struct Builder<'a> {
    modules: HashMap<&'a str, &'a Tree>,
    netlist: Netlist,
}

#[derive(Clone, Default)]
struct Scope<'a> {
    path: String,
    module: &'a str,
    /// The direction and the bits of each.
    variables: BTreeMap<&'a str, (&'a str, Range<Bit>)>,
}

/// What the statements so far have assigned to each bit.
#[derive(Clone, Default)]
struct Effects {
    values: BTreeMap<Bit, Bit>,
    /// The bits whose new values later statements see.
    blocking: BTreeSet<Bit>,
}

impl Effects {
    fn value(&self, bit: Bit) -> Bit {
        self.values.get(&bit).copied().unwrap_or(bit)
    }
}

impl<'a> Builder<'a> {
    fn gate(&mut self, inputs: Vec<Bit>) -> Bit {
        self.netlist.nodes.push(Node {
            kind: Kind::Logic,
            inputs,
            variable: None,
        });
        self.netlist.nodes.len() - 1
    }

    fn declare(&mut self, path: String, module: &str, width: usize) -> Range<Bit> {
        let Netlist { nodes, variables } = &mut self.netlist;
        nodes.extend((0..width).map(|_| Node {
            kind: Kind::Logic,
            inputs: Vec::new(),
            variable: Some(variables.len()),
        }));
        let module = module.into();
        variables.push(Variable { path, module });
        nodes.len() - width..nodes.len()
    }

    fn module(&mut self, name: &str, path: &str) -> Result<Scope<'a>> {
        let module = self.modules.get(name).copied();
        let module = module.with_context(|| format!("{name} is not a module"))?;
        let mut scope = Scope {
            path: path.into(),
            module: &module.name,
            ..Scope::default()
        };
        self.items(module, &mut scope)?;
        Ok(scope)
    }

    fn declare_all(&mut self, block: &'a Tree, scope: &mut Scope<'a>) {
        for it in block.children.iter().filter(|it| it.kind == "var") {
            let path = format!("{}{}", scope.path, it.name);
            let bits = self.declare(path, scope.module, it.width.unwrap_or(1));
            scope.variables.insert(&it.name, (&it.detail, bits));
        }
    }

    /// The contents of a module, or of a generate block.
    fn items(&mut self, block: &'a Tree, scope: &mut Scope<'a>) -> Result<()> {
        self.declare_all(block, scope);
        for item in &block.children {
            match item.kind.as_str() {
                "always" | "contassign" => self.process(item, scope)?,
                "instance" => self.instance(item, scope)?,
                "begin" => {
                    let mut inner = scope.clone();
                    inner.path += &format!("{}.", item.name);
                    self.items(item, &mut inner)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn instance(&mut self, instance: &'a Tree, scope: &Scope<'a>) -> Result<()> {
        let path = format!("{}{}.", scope.path, instance.name);
        let inner = self.module(&instance.detail, &path)?;
        let mut effects = Effects::default();
        for port in instance.children.iter().filter(|it| it.kind == "port") {
            let Some(net) = port.children.first() else {
                continue;
            };
            let (direction, bits) = inner.find(port)?;
            if direction == "input" {
                let value = self.value(net, scope, &effects)?;
                effects
                    .values
                    .extend(bits.clone().zip(self.fit(value, bits.len())));
            } else {
                self.assign(net, bits.collect(), scope, &mut effects)?;
            }
        }
        for (bit, value) in effects.values {
            self.netlist.nodes[bit].inputs.push(value);
        }
        Ok(())
    }

    fn process(&mut self, process: &'a Tree, scope: &mut Scope<'a>) -> Result<()> {
        let (lists, body): (Vec<_>, Vec<_>) =
            process.children.iter().partition(|it| it.kind == "sentree");
        let (mut clock, mut resets) = (None, Vec::new());
        let edges = lists.iter().flat_map(|list| &list.children);
        for edge in edges.filter(|it| ["POS", "NEG"].contains(&it.detail.as_str())) {
            let signal = edge.children.first().context("an edge of nothing")?;
            let bit = self.value(signal, scope, &Effects::default())?[0];
            // The body tests a reset, and has no need of its clock.
            if clock.is_some() || body.iter().any(|it| it.mentions(&signal.name)) {
                resets.push((bit, edge.detail == "POS"));
            } else {
                clock = Some((bit, edge.detail == "POS"));
            }
        }
        let clock = clock.or_else(|| resets.pop());

        let mut effects = Effects::default();
        self.statement(process, scope, &mut effects)?;
        for (bit, value) in effects.values {
            let node = &mut self.netlist.nodes[bit];
            node.inputs.push(value);
            if let Some((clock, rising)) = clock {
                let resets = resets.iter().map(|(bit, _)| *bit).collect();
                node.kind = Kind::Register {
                    clock,
                    rising,
                    resets,
                };
            }
        }
        Ok(())
    }

    fn statement(&mut self, it: &'a Tree, scope: &mut Scope<'a>, done: &mut Effects) -> Result<()> {
        match (it.kind.as_str(), it.children.as_slice()) {
            (kind @ ("assign" | "assigndly" | "contassign"), [value, target, ..]) => {
                let value = self.value(value, scope, done)?;
                let bits = self.assign(target, value, scope, done)?;
                done.blocking
                    .extend(bits.iter().filter(|_| kind == "assign"));
            }
            ("if", [condition, arms @ ..]) => {
                let select = self.value(condition, scope, done)?;
                self.branch(select, arms, arms.len() == 2, scope, done)?;
            }
            ("case", [subject, arms @ ..]) => {
                let mut select = self.value(subject, scope, done)?;
                let mut has_default = false;
                for arm in arms {
                    let labels = arm.children.iter().take_while(|it| !is_statement(it));
                    has_default |= labels.clone().count() == 0;
                    for label in labels {
                        select.extend(self.value(label, scope, done)?);
                    }
                }
                self.branch(select, arms, has_default, scope, done)?;
            }
            (_, statements) => {
                self.declare_all(it, scope);
                for statement in statements {
                    self.statement(statement, scope, done)?;
                }
            }
        }
        Ok(())
    }

    /// Runs one of `arms` or, unless they are `complete`, none.
    fn branch(
        &mut self,
        select: Vec<Bit>,
        arms: &'a [Tree],
        complete: bool,
        scope: &mut Scope<'a>,
        done: &mut Effects,
    ) -> Result<()> {
        let select = self.gate(select);
        let mut outcomes = vec![done.clone(); arms.len() + usize::from(!complete)];
        for (arm, outcome) in arms.iter().zip(&mut outcomes) {
            self.statement(arm, scope, outcome)?;
        }
        let assigned = outcomes.iter().flat_map(|it| &it.values);
        let changed = assigned.filter(|(bit, value)| done.value(**bit) != **value);
        for bit in changed.map(|(bit, _)| *bit).collect::<BTreeSet<_>>() {
            let values = outcomes.iter().map(|it| it.value(bit));
            let choice = self.gate([select].into_iter().chain(values).collect());
            done.values.insert(bit, choice);
        }
        done.blocking
            .extend(outcomes.into_iter().flat_map(|it| it.blocking));
        Ok(())
    }

    /// Returns the bits that it may change.
    fn assign(
        &mut self,
        target: &Tree,
        mut value: Vec<Bit>,
        scope: &Scope,
        done: &mut Effects,
    ) -> Result<Vec<Bit>> {
        if let Some(bits) = scope.wires(target) {
            let value = self.fit(value, bits.len());
            done.values.extend(bits.iter().copied().zip(value));
            return Ok(bits);
        }
        // A place that varies: any bit may take any of the value, or keep its own.
        let mut whole = target;
        while let [part, indices @ ..] = whole.children.as_slice() {
            for index in indices {
                value.extend(self.value(index, scope, done)?);
            }
            whole = part;
        }
        let (value, bits) = (self.gate(value), scope.find(whole)?.1);
        for bit in bits.clone() {
            let either = self.gate(vec![value, done.value(bit)]);
            done.values.insert(bit, either);
        }
        Ok(bits.collect())
    }

    /// The bits of an expression, lowest first. There is at least one.
    fn value(&mut self, it: &Tree, scope: &Scope, done: &Effects) -> Result<Vec<Bit>> {
        let width = it.width.unwrap_or(1);
        let operands = it.children.iter().map(|it| self.value(it, scope, done));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let is_bitwise = |operands: &[Vec<Bit>]| operands.iter().all(|it| it.len() == width);
        let mut across = |first: &[Bit], operands: &[Vec<Bit>]| {
            let inputs = |bit| operands.iter().map(move |it: &Vec<Bit>| it[bit]);
            let inputs = |bit| first.iter().copied().chain(inputs(bit)).collect();
            (0..width).map(|bit| self.gate(inputs(bit))).collect()
        };
        let bits = match (it.kind.as_str(), operands.as_slice()) {
            ("varref" | "varxref", _) => {
                let latest = |bit| match done.blocking.contains(&bit) {
                    true => done.value(bit),
                    false => bit,
                };
                scope.find(it)?.1.map(latest).collect()
            }
            ("const", _) => vec![CONSTANT; width],
            ("concat", [high, low]) => [&low[..], high].concat(),
            ("extend", [low]) => low
                .iter()
                .copied()
                .chain([CONSTANT].repeat(width))
                .take(width)
                .collect(),
            ("replicate", [part, ..]) => part.iter().copied().cycle().take(width).collect(),
            ("not" | "and" | "or" | "xor", all) if is_bitwise(all) => across(&[], all),
            ("cond", [select, values @ ..]) if select.len() == 1 && is_bitwise(values) => {
                across(select, values)
            }
            (_, all) => match slice_of(it).and_then(|range| all[0].get(range)) {
                Some(bits) => bits.to_vec(),
                None => vec![self.gate(all.concat()); width],
            },
        };
        Ok(self.fit(bits, width))
    }

    fn fit(&mut self, bits: Vec<Bit>, width: usize) -> Vec<Bit> {
        if bits.len() == width {
            return bits;
        }
        vec![self.gate(bits); width]
    }
}

impl<'a> Scope<'a> {
    fn find(&self, reference: &Tree) -> Result<(&'a str, Range<Bit>)> {
        match self.variables.get(reference.name.as_str()) {
            Some(found) if reference.kind != "varxref" => Ok(found.clone()),
            _ => bail!(
                "cannot follow the name `{}` in {}",
                reference.name,
                self.module
            ),
        }
    }

    /// The bits of a target that is always the same place.
    fn wires(&self, target: &Tree) -> Option<Vec<Bit>> {
        match (target.kind.as_str(), target.children.as_slice()) {
            ("varref", _) => Some(self.find(target).ok()?.1.collect()),
            ("concat", [high, low]) => Some([self.wires(low)?, self.wires(high)?].concat()),
            (_, [whole, ..]) => Some(self.wires(whole)?.get(slice_of(target)?)?.to_vec()),
            _ => None,
        }
    }
}

/// The bits that a constant part-select takes.
fn slice_of(select: &Tree) -> Option<Range<usize>> {
    let low = select
        .children
        .get(1)
        .filter(|_| select.kind == "sel")?
        .number()?;
    Some(low..low + select.width?)
}

/// In a `case`, labels and statements stand in one list. Only assignments have a type among the latter.
fn is_statement(it: &Tree) -> bool {
    it.width.is_none() || it.kind.starts_with("assign")
}
