//! Finds the rings that collectives run on.

use super::topology::Topology;

/// Bounds the search, which is exponential.
const MAX_SEARCH_STEPS: u32 = 5_000_000;

/// The GPUs in the order in which a ring visits them.
pub(super) type Ring = Vec<usize>;

/// As many rings through all GPUs as can be found with no link in two of them.
///
/// Where the links between GPUs hold no ring, the result is one that takes the nearest unvisited
/// GPU at each turn, and its longer hops are relayed.
pub(super) fn find(topology: &Topology) -> Vec<Ring> {
    let gpus = 0..topology.gpus;
    let spare: Vec<Vec<usize>> = gpus
        .clone()
        .map(|a| gpus.clone().map(|b| topology.links_between(a, b)).collect())
        .collect();
    // A ring takes two of the links of every GPU.
    let most = spare
        .iter()
        .map(|row| row.iter().sum::<usize>() / 2)
        .min()
        .unwrap_or(0);
    let mut search = Search {
        spare,
        most,
        rings: Vec::new(),
        best: Vec::new(),
        steps: 0,
    };
    search.extend(&mut vec![0]);
    if search.best.is_empty() {
        vec![nearest_first(topology)]
    } else {
        search.best
    }
}

struct Search {
    /// The links between each pair of GPUs that no ring uses yet.
    spare: Vec<Vec<usize>>,
    most: usize,
    rings: Vec<Ring>,
    best: Vec<Ring>,
    steps: u32,
}

impl Search {
    /// Tries every way to complete `path` to a ring, and to add more rings after it.
    fn extend(&mut self, path: &mut Ring) {
        let gpus = self.spare.len();
        let here = path[path.len() - 1];
        for next in 0..gpus {
            if self.best.len() == self.most || self.steps == MAX_SEARCH_STEPS {
                return;
            }
            let closes = next == 0 && path.len() == gpus;
            if self.spare[here][next] == 0 || (path.contains(&next) && !closes) {
                continue;
            }
            self.steps += 1;
            self.spare[here][next] -= 1;
            self.spare[next][here] -= 1;
            if closes {
                self.rings.push(path.clone());
                if self.rings.len() > self.best.len() {
                    self.best = self.rings.clone();
                }
                self.extend(&mut vec![0]);
                self.rings.pop();
            } else {
                path.push(next);
                self.extend(path);
                path.pop();
            }
            self.spare[here][next] += 1;
            self.spare[next][here] += 1;
        }
    }
}

fn nearest_first(topology: &Topology) -> Ring {
    let mut ring = vec![0];
    loop {
        let hops = topology.hops_to(ring[ring.len() - 1], |_, _| true);
        match (0..topology.gpus)
            .filter(|gpu| !ring.contains(gpu))
            .min_by_key(|&gpu| hops[gpu])
        {
            Some(nearest) => ring.push(nearest),
            None => return ring,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rings_visit_every_gpu_and_share_no_link() {
        let counts = [
            ("pair", 2),
            ("quad", 1),
            ("quad-paired", 2),
            ("quad-doubled", 3),
            ("dgx1", 2),
            ("two-quads", 1),
            ("cpu-quad", 1),
        ];
        for (name, count) in counts {
            let topology = Topology::load(name).unwrap();
            let rings = find(&topology);
            assert_eq!(rings.len(), count, "{name}");
            let mut unused = topology.cables.clone();
            for ring in rings {
                assert!(
                    (0..topology.gpus).all(|gpu| ring.contains(&gpu)),
                    "{name}: {ring:?}"
                );
                assert_eq!(ring.len(), topology.gpus);
                for (&a, &b) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                    let cable = unused.iter().position(|cable| cable.joins(a, b));
                    unused.remove(cable.expect("each hop has a link of its own"));
                }
            }
        }
    }

    #[test]
    fn gpus_without_a_ring_of_links_get_a_relayed_one() {
        assert_eq!(find(&Topology::load("s822lc").unwrap()), [[0, 1, 2, 3]]);
    }
}
