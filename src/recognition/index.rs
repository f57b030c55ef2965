//! The enrolled faces, searched in two steps: all by the signs of their parts, then the nearest in full.

use std::array::from_fn;
use std::collections::HashSet;

use fearless_simd::Simd;

use super::maps::{Face, SIDE};
use super::parts::{Bases, COEFFICIENTS, PARTS, Parts, Probe};
use crate::simd::vectorised;
use crate::{InstructionSet, Threads};

/// The fewest views that are compared in full, and the share of a large index that is.
const SHORTLIST: usize = 32;
const SHORTLIST_ONE_IN: usize = 128;
/// Asking for up to this many people gives the same leaders, because the shortlist is the same.
const SHORTLIST_PEOPLE: usize = 10;

const SIGN_BITS: usize = PARTS * COEFFICIENTS;
type Signs = [u64; SIGN_BITS.div_ceil(64)];

/// A person, and the distance to the nearest of their faces: 0 for the same face, about 0.4 for a stranger.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// The number given to [`Index::add`].
    pub person: u32,
    /// Smaller is nearer.
    pub distance: f32,
}

/// What to look for.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// The most people to return.
    pub people: usize,
    /// Someone to treat as not enrolled.
    pub without: Option<u32>,
    /// Compare every face in full, with no shortlist.
    pub exhaustive: bool,
}

/// Parallel lists with two views of each face: as given, and mirrored.
#[derive(Clone, Debug)]
pub struct Index {
    bases: Box<Bases>,
    instructions: InstructionSet,
    people: Vec<u32>,
    signs: Vec<Signs>,
    parts: Vec<Parts>,
}

impl Index {
    /// An index of nobody.
    pub fn new(bases: Bases, instructions: InstructionSet) -> Self {
        Self { bases: Box::new(bases), instructions, people: vec![], signs: vec![], parts: vec![] }
    }

    /// Enrols faces, each with its person's number.
    pub fn add(&mut self, faces: &[(&Face, u32)], threads: Threads) {
        let views = threads.map(faces.to_vec(), |(face, person)| {
            let mirrored: Face = from_fn(|at| face[at / SIDE * SIDE + SIDE - 1 - at % SIDE]);
            [face, &mirrored].map(|view| {
                let parts = vectorised!(self.instructions, simd => self.bases.parts(simd, view));
                (person, signs(&parts), parts)
            })
        });
        for (person, signs, parts) in views.into_iter().flatten() {
            self.people.push(person);
            self.signs.push(signs);
            self.parts.push(parts);
        }
    }

    /// Forgets every face of a person.
    pub fn remove(&mut self, person: u32) {
        for view in (0..self.people.len()).rev() {
            if self.people[view] == person {
                self.people.swap_remove(view);
                self.signs.swap_remove(view);
                self.parts.swap_remove(view);
            }
        }
    }

    /// The nearest people, nearest first. The order of enrolment has no effect; ties go to the lower number.
    pub fn search(&self, face: &Face, search: Search) -> Vec<Match> {
        let mut matches = vectorised!(self.instructions, simd => self.compare(simd, face, search));
        matches.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.person.cmp(&b.person)));
        let mut seen = HashSet::new();
        matches.into_iter().filter(|found| seen.insert(found.person)).take(search.people).collect()
    }

    #[inline(always)]
    fn compare<S: Simd>(&self, simd: S, face: &Face, search: Search) -> Vec<Match> {
        let probe = Probe::new(simd, &self.bases, face);
        let wanted = signs(&probe.unshifted());
        let mut views = Vec::with_capacity(self.people.len());
        for (view, (signs, &person)) in self.signs.iter().zip(&self.people).enumerate() {
            if Some(person) != search.without {
                views.push(Rough { differing: differing_bits(signs, &wanted), person, view });
            }
        }
        if !search.exhaustive {
            shortlist(&mut views, search.people.max(SHORTLIST_PEOPLE));
        }
        let faces: Vec<_> = views.iter().map(|rough| &self.parts[rough.view]).collect();
        let distances = probe.distances(simd, &faces);
        views
            .iter()
            .zip(distances)
            .map(|(rough, distance)| Match { person: rough.person, distance })
            .collect()
    }
}

#[derive(Clone, Copy)]
struct Rough {
    differing: u32,
    person: u32,
    view: usize,
}

/// Keeps the nearest views, and the nearest view of further people until there are `people` of them.
/// Views that tie stay or go together.
fn shortlist(views: &mut Vec<Rough>, people: usize) {
    let length = SHORTLIST.max(views.len() / SHORTLIST_ONE_IN);
    if views.len() <= length {
        return;
    }
    let cut = views.select_nth_unstable_by_key(length - 1, |rough| rough.differing).1.differing;
    let mut seen: HashSet<_> = views[..length].iter().map(|rough| rough.person).collect();
    let mut further: Vec<_> = views.extract_if(length.., |rough| rough.differing == cut).collect();
    seen.extend(further.iter().map(|rough| rough.person));
    if seen.len() < people {
        let rest = &mut views[length..];
        rest.sort_unstable_by_key(|rough| (rough.differing, rough.person));
        let missing = people - seen.len();
        let nearest = rest.chunk_by(|a, b| (a.differing, a.person) == (b.differing, b.person));
        further.extend(nearest.filter(|tied| seen.insert(tied[0].person)).take(missing).flatten());
    }
    views.truncate(length);
    views.append(&mut further);
}

fn signs(parts: &Parts) -> Signs {
    let mut words: Signs = from_fn(|_| 0);
    for (word, values) in words.iter_mut().zip(parts.as_flattened().chunks(64)) {
        *word = values.iter().fold(0, |bits, &value| bits << 1 | u64::from(value < 0));
    }
    words
}

#[inline(always)]
fn differing_bits(left: &Signs, right: &Signs) -> u32 {
    let mut count = 0;
    for (a, b) in left.iter().zip(right) {
        count += (a ^ b).count_ones();
    }
    count
}
