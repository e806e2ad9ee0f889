//! The stored form of a profile.

use runtime::cache::{Decoder, Encoder};
use runtime::prelude::{ClassRef, Profile, Site};

/// `name` is asked for each class in the profile.
pub fn encode(profile: &Profile, mut name: impl FnMut(ClassRef) -> u64) -> Encoder {
    let mut to = Encoder::default();
    to.number(profile.invocations);
    to.list(&profile.sites, |to, (bci, site)| {
        let mut start = |sort: u32, numbers: &[u32]| {
            to.number(sort << 16 | u32::from(*bci));
            numbers.iter().for_each(|&number| to.number(number));
        };
        match site {
            Site::Unreached => start(0, &[]),
            Site::Count(count) => start(1, &[*count]),
            Site::Branch { taken, not_taken } => start(2, &[*taken, *not_taken]),
            Site::Switch(counts) => {
                start(3, &[]);
                to.list(counts, |to, &count| to.number(count));
            }
            Site::Types { seen, others, null_seen } => {
                start(4 + u32::from(*null_seen), &[*others]);
                to.list(seen, |to, &(class, count)| {
                    to.wide(name(class));
                    to.number(count);
                });
            }
        }
    });
    to
}

/// A class that `find` does not have is left out.
pub fn decode(bytes: &[u8], mut find: impl FnMut(u64) -> Option<ClassRef>) -> Option<Profile> {
    let mut from = Decoder(bytes);
    let invocations = from.number()?;
    let sites = from.list(|from| {
        let head = from.number()?;
        let site = match head >> 16 {
            0 => Site::Unreached,
            1 => Site::Count(from.number()?),
            2 => Site::Branch { taken: from.number()?, not_taken: from.number()? },
            3 => Site::Switch(from.list(Decoder::number)?),
            sort => {
                let (others, seen) = (from.number()?, from.list(|from| Some((from.wide()?, from.number()?)))?);
                let seen = seen.into_iter().filter_map(|(name, count)| Some((find(name)?, count))).collect();
                Site::Types { seen, others, null_seen: sort == 5 }
            }
        };
        Some((head as u16, site))
    })?;
    Some(Profile { invocations, sites })
}

/// What two profiles of one method have seen together. An instruction that has run and counts nothing has no site.
pub fn merge(mut profile: Profile, other: Profile) -> Profile {
    let mut others = other.sites.into_iter().peekable();
    profile.invocations = profile.invocations.saturating_add(other.invocations);
    profile.sites.retain_mut(|(bci, site)| {
        while others.next_if(|other| other.0 < *bci).is_some() {}
        match others.next_if(|other| other.0 == *bci) {
            Some((_, more)) => site.merge(more),
            None => return !matches!(site, Site::Unreached),
        }
        true
    });
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_profile_adds_to_a_live_one() {
        let branch = |taken, not_taken| Site::Branch { taken, not_taken };
        let stored = vec![(0, branch(5, 0)), (7, Site::Count(3)), (20, Site::Switch(vec![1, 2]))];
        let stored = encode(&Profile { invocations: 5, sites: stored }, |_| 0);
        let live = vec![(0, branch(0, 1)), (7, Site::Unreached), (9, Site::Unreached), (20, Site::Switch(vec![1, 0]))];
        let merged = merge(Profile { invocations: 1, sites: live }, decode(stored.as_bytes(), |_| None).unwrap());
        let expected = vec![(0, branch(5, 1)), (7, Site::Count(3)), (20, Site::Switch(vec![2, 2]))];
        let bytes = |profile: &Profile| encode(profile, |_| 0).as_bytes().to_vec();
        assert_eq!(bytes(&merged), bytes(&Profile { invocations: 6, sites: expected }));
    }
}
