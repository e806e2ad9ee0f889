//! The answers that one compilation was given, of those that change while a program runs.
//!
//! Given the same answers, the compiler makes the same function again. A tape can only hold back what the VM knows, and
//! never assert more, so a tape that does not fit gives worse code and never wrong code.

use runtime::cache::{Decoder, Encoder};
use runtime::prelude::{ClassRef, MethodRef, Profile};

use super::needs::{Event, Need};
use super::{Cache, names, profiles};
use crate::compile::{Effort, Request};

/// One stored compilation of a unit.
#[derive(Default)]
pub struct Version {
    pub is_cautious: bool,
    pub effort: Effort,
    pub needs: Vec<Need>,
    /// The low bit of each is the answer, and the rest tell its question from most others.
    facts: Vec<u8>,
    numbers: Vec<u32>,
    /// Each with its method's name. It is empty for a method that had not run.
    profiles: Vec<(u64, Vec<u8>)>,
    /// Whether the program's data went into the code, which must then not be stored.
    pub holds_data: bool,
    /// The back end's own record of the machine code. It may be empty.
    pub product: Vec<u8>,
}

impl Version {
    pub fn encode(&self) -> Encoder {
        let mut to = Encoder::default();
        to.number(u32::from(self.is_cautious) | (self.effort as u32) << 1);
        to.list(&self.needs, Need::encode);
        to.bytes(&self.facts);
        to.list(&self.numbers, |to, &number| to.number(number));
        to.list(&self.profiles, |to, (name, profile)| {
            to.wide(*name);
            to.bytes(profile);
        });
        to.bytes(if self.holds_data { &[] } else { &self.product });
        to
    }

    pub fn decode(bytes: &[u8]) -> Option<Version> {
        let mut from = Decoder(bytes);
        let flags = from.number()?;
        Some(Version {
            is_cautious: flags & 1 != 0,
            effort: [Effort::Lean, Effort::Full, Effort::Least].into_iter().find(|&it| it as u32 == flags >> 1)?,
            needs: from.list(Need::decode)?,
            facts: from.bytes()?.to_vec(),
            numbers: from.list(Decoder::number)?,
            profiles: from.list(|from| Some((from.wide()?, from.bytes()?.to_vec())))?,
            holds_data: false,
            product: from.bytes()?.to_vec(),
        })
    }
}

enum Mode {
    Off,
    Recording(&'static Cache),
    /// With how many facts, numbers and profiles have been played.
    Playing(&'static Cache, [usize; 3]),
    /// The run is not, or not yet, as the tape has it.
    Lost,
}

pub struct Tape {
    mode: Mode,
    pub version: Version,
}

impl Tape {
    pub fn record(cache: Option<&'static Cache>, &Request { is_cautious, effort, .. }: &Request) -> Tape {
        Tape {
            mode: cache.map_or(Mode::Off, Mode::Recording),
            version: Version { is_cautious, effort, ..Version::default() },
        }
    }

    pub fn play(cache: &'static Cache, version: Version) -> Tape {
        Tape { mode: Mode::Playing(cache, [0; 3]), version }
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.mode, Mode::Lost)
    }

    pub fn is_on(&self) -> bool {
        !matches!(self.mode, Mode::Off)
    }

    /// Whether the compiler may use something that the VM knows if `is_known`.
    pub fn fact(&mut self, question: u16, is_known: bool) -> bool {
        let tag = (question % 127) as u8;
        match &mut self.mode {
            Mode::Recording(_) => self.version.facts.push(tag << 1 | u8::from(is_known)),
            Mode::Playing(_, [next, ..]) => match self.version.facts.get(*next) {
                Some(fact) if fact >> 1 == tag && (is_known || fact & 1 == 0) => {
                    *next += 1;
                    return fact & 1 != 0;
                }
                _ => self.mode = Mode::Lost,
            },
            Mode::Off | Mode::Lost => {}
        }
        is_known
    }

    /// A number that guides the compiler, and that no code relies on.
    pub fn hint(&mut self, live: u32) -> u32 {
        match &mut self.mode {
            Mode::Recording(_) => self.version.numbers.push(live),
            Mode::Playing(_, [_, next, _]) => {
                *next += 1;
                return self.version.numbers.get(*next - 1).copied().unwrap_or(live);
            }
            Mode::Off | Mode::Lost => {}
        }
        live
    }

    /// Notes what the latest answer rests on.
    pub fn need(&mut self, class: ClassRef, event: Event) {
        if let Mode::Recording(_) = self.mode {
            self.add_need(Need { class: names::of_class(class), event });
        }
    }

    fn add_need(&mut self, need: Need) {
        if !self.version.needs.contains(&need) {
            self.version.needs.push(need);
        }
    }

    pub fn profile(&mut self, method: MethodRef, live: impl FnOnce() -> Option<Profile>) -> Option<Profile> {
        match &mut self.mode {
            Mode::Off | Mode::Lost => live(),
            &mut Mode::Recording(cache) => {
                let name = names::of_method(method);
                let profile = live().into_iter().chain(cache.earlier_profile(name)).reduce(profiles::merge);
                let name_class = |class| {
                    let class = names::of_class(class);
                    self.add_need(Need { class, event: Event::Loaded });
                    class
                };
                let encoded = profile.as_ref().map(|profile| profiles::encode(profile, name_class));
                self.version.profiles.push((name, encoded.iter().flat_map(Encoder::as_bytes).copied().collect()));
                encoded.into_iter().for_each(|encoded| cache.note_profile(name, encoded));
                profile
            }
            Mode::Playing(cache, [.., next]) => {
                let Some((name, bytes)) =
                    self.version.profiles.get(*next).filter(|it| it.0 == names::of_method(method))
                else {
                    self.mode = Mode::Lost;
                    return None;
                };
                *next += 1;
                cache.decode_profile(*name, bytes)
            }
        }
    }
}
