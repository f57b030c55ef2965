use std::array::from_fn;

use rand::prelude::*;
use rand_pcg::Pcg64;

use super::*;
use crate::{InstructionSet, Threads};

const EVERYONE: Search = Search { people: usize::MAX, without: None, exhaustive: true };

fn random_bases(random: &mut Pcg64) -> Bases {
    let mut value = || random.random_range(-1.0..1.0);
    let mut projection =
        || Projection { weights: from_fn(|_| from_fn(|_| value())), offsets: from_fn(|_| value()) };
    let (detail, shape) = (projection(), projection());
    // Opposite weights sum to zero, as a learnt filter's do.
    let half: Filters = from_fn(|_| from_fn(|_| value()));
    let filters = from_fn(|tap| from_fn(|filter| half[tap][filter] - half[half.len() - 1 - tap][filter]));
    Bases { filters, detail, shape }
}

/// Forty people with three faces each, enrolled in the given order.
fn enrolled(instructions: InstructionSet, order: impl Iterator<Item = usize>) -> (Index, Vec<Face>) {
    let mut random = Pcg64::seed_from_u64(1);
    let mut index = Index::new(random_bases(&mut random), instructions);
    let faces: Vec<Face> = (0..120).map(|_| from_fn(|_| random.random())).collect();
    index.add(&order.map(|at| (&faces[at], at as u32 / 3)).collect::<Vec<_>>(), Threads::new(2));
    (index, faces)
}

#[test]
fn every_instruction_set_gives_the_same_distances() {
    let answers = InstructionSet::available().into_iter().map(|instructions| {
        let (index, faces) = enrolled(instructions, 0..30);
        index.search(&faces[100], EVERYONE)
    });
    let answers: Vec<_> = answers.collect();
    assert_eq!(answers[0].len(), 10);
    assert!(answers.iter().all(|answer| *answer == answers[0]));
}

#[test]
fn the_shortlist_holds_as_many_people_as_asked_for_in_any_order_of_enrolment() {
    let instructions = InstructionSet::available()[0];
    let (forwards, faces) = enrolled(instructions, 0..120);
    let (backwards, _) = enrolled(instructions, (0..120).rev());
    for (at, people) in [(0, 1), (31, 10), (62, 39), (119, 40)] {
        let search = Search { people, without: None, exhaustive: false };
        let found = forwards.search(&faces[at], search);
        assert_eq!((found.len(), found[0].person), (people, at as u32 / 3));
        assert!(found[0].distance < 0.01);
        assert_eq!(found, backwards.search(&faces[at], search));
    }
}

#[test]
fn a_removed_person_is_like_one_left_out() {
    let (mut index, faces) = enrolled(InstructionSet::available()[0], 0..120);
    let search = Search { people: 5, without: None, exhaustive: false };
    let left_out = index.search(&faces[21], Search { without: Some(7), ..search });
    index.remove(7);
    assert_eq!(index.search(&faces[21], search), left_out);
    assert_eq!(index.search(&faces[21], EVERYONE).len(), 39);
}
