//! An entry that holds many small records, of which a run reads only those that it needs.
//!
//! The entry's contents are the index, sorted by name and part. The records follow as its appendix, each with a
//! checksum of its own in the index. They are read and not mapped, so those that are done with take no memory.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{Decoder, Encoder, Entry, Key, Store};

/// The most bytes of records in one archive.
const CAPACITY: usize = 40 << 20;
/// A record goes once this many runs have changed the archive without using it.
const MAX_AGE: u32 = 12;

/// A run holds no more than this many new records with one label.
const MAX_ADDED: usize = 4;

/// What a record is about, and which of its sorts it is. Several records can have the same label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    /// A hash of what it is about.
    pub name: u64,
    /// Tells the records about one thing apart.
    pub part: u32,
}

/// Tells a record from the others of its archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(Label, u32);

#[derive(Clone, Copy)]
struct Row {
    id: RecordId,
    offset: u32,
    length: u32,
    age: u32,
}

const ROW_SIZE: usize = 28;

impl Row {
    fn decode(bytes: &[u8; ROW_SIZE]) -> Row {
        let mut from = Decoder(bytes);
        let name = from.wide().unwrap_or_default();
        let [part, checksum, offset, length, age] = [(); 5].map(|()| from.number().unwrap_or_default());
        Row { id: RecordId(Label { name, part }, checksum), offset, length, age }
    }

    fn encode(self, to: &mut Encoder) {
        let Row { id: RecordId(label, checksum), offset, length, age } = self;
        to.wide(label.name);
        [label.part, checksum, offset, length, age].into_iter().for_each(|number| to.number(number));
    }
}

/// An archive as it was when it was opened.
pub struct Archive(Entry);

impl Archive {
    /// The archive under `key`, if there is one.
    pub fn open(store: &Store, key: &Key) -> Option<Archive> {
        store.get(key).map(Archive)
    }

    fn rows_from(&self, label: Label) -> impl Iterator<Item = Row> {
        let rows = self.0.as_chunks().0;
        rows[rows.partition_point(|row| Row::decode(row).id.0 < label)..].iter().map(Row::decode)
    }

    /// The parts that there are records of under `name`, in rising order.
    pub fn parts(&self, name: u64) -> impl Iterator<Item = u32> {
        let labels = self.rows_from(Label { name, part: 0 }).map(|row| row.id.0);
        labels.take_while(move |label| label.name == name).map(|label| label.part)
    }

    /// The records with this label, unread.
    pub fn ids(&self, label: Label) -> impl Iterator<Item = RecordId> {
        self.rows_from(label).map(|row| row.id).take_while(move |id| id.0 == label)
    }

    /// The records with this label that are not damaged.
    pub fn records(&self, label: Label) -> impl Iterator<Item = (RecordId, Vec<u8>)> {
        self.rows_from(label).take_while(move |row| row.id.0 == label).filter_map(|row| {
            let mut bytes = vec![0; row.length as usize];
            self.0.read_appendix(row.offset.into(), &mut bytes).ok()?;
            (crc32fast::hash(&bytes) == row.id.1).then_some((row.id, bytes))
        })
    }
}

/// What a run has to say about an archive.
#[derive(Default)]
pub struct Changes {
    added: HashMap<Label, Vec<Encoder>>,
    added_bytes: usize,
    used: HashSet<RecordId>,
    removed: HashSet<RecordId>,
}

impl Changes {
    /// Adds a record, if there is room.
    pub fn add(&mut self, label: Label, record: Encoder) {
        if self.added_bytes + record.as_bytes().len() <= CAPACITY {
            self.added_bytes += record.as_bytes().len();
            let records = self.added.entry(label).or_default();
            records.push(record);
            if records.len() > MAX_ADDED {
                self.added_bytes -= records.remove(0).as_bytes().len();
            }
        }
    }

    /// Notes that a record is worth keeping.
    pub fn keep(&mut self, id: RecordId) {
        self.used.insert(id);
    }

    /// Notes that a record is of no more use.
    pub fn remove(&mut self, id: RecordId) {
        self.removed.insert(id);
    }

    /// Applies the changes to the archive as it is now, which another process may have written since it was opened.
    /// Of the records with one label it keeps the `copies(part)` that were last used. Two processes that save at the
    /// same moment each write a whole archive, and the later one stays.
    pub fn save(&mut self, store: &Store, key: &Key, copies: impl Fn(u32) -> usize) {
        let added = std::mem::take(&mut self.added);
        self.added_bytes = 0;
        store.put_with_appendix(key, || {
            let old = Archive::open(store, key);
            let old_rows = old.iter().flat_map(|old| old.rows_from(Label { name: 0, part: 0 }));
            let kept = old_rows
                .filter(|row| !self.removed.contains(&row.id))
                .map(|row| (Row { age: if self.used.contains(&row.id) { 0 } else { row.age + 1 }, ..row }, None));
            let new = added.iter().flat_map(|(label, records)| records.iter().rev().map(move |it| (label, it)));
            let new = new.map(|(label, record)| {
                let (id, length) = (RecordId(*label, crc32fast::hash(record.as_bytes())), record.as_bytes().len());
                (Row { id, offset: 0, length: length as u32, age: 0 }, Some(record.as_bytes()))
            });
            let mut rows: Vec<(Row, Option<&[u8]>)> = new.chain(kept).filter(|(row, _)| row.age <= MAX_AGE).collect();
            rows.sort_by_key(|(row, _)| (row.id.0, row.age));
            let labels = rows.chunk_by(|a, b| a.0.id.0 == b.0.id.0);
            let mut rows: Vec<_> =
                labels.flat_map(|rows| rows.iter().take(copies(rows[0].0.id.0.part))).copied().collect();
            rows.sort_by_key(|(row, _)| Reverse(row.age));
            let mut total: usize = rows.iter().map(|(row, _)| row.length as usize).sum();
            rows.retain(|(row, _)| {
                let fits = total <= CAPACITY;
                total -= if fits { 0 } else { row.length as usize };
                fits
            });
            rows.sort_by_key(|(row, _)| (row.id.0, row.age));

            let (mut index, mut offset) = (Encoder::default(), 0);
            for (row, _) in &rows {
                Row { offset, ..*row }.encode(&mut index);
                offset += row.length;
            }
            let appendix = move |out: &mut dyn std::io::Write| {
                let mut buffer = Vec::new();
                rows.iter().try_for_each(|(row, bytes)| match (bytes, &old) {
                    (None, Some(old)) => {
                        buffer.resize(row.length as usize, 0);
                        // What cannot be read is left to fail its checksum.
                        let _ = old.0.read_appendix(row.offset.into(), &mut buffer);
                        out.write_all(&buffer)
                    }
                    _ => out.write_all(bytes.unwrap_or_default()),
                })
            };
            Some((index, appendix))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LABEL: Label = Label { name: 7, part: 1 };

    fn save(store: &Store, records: &[(Label, u32)], mut changes: Changes) {
        for &(label, number) in records {
            let mut record = Encoder::default();
            record.number(number);
            changes.add(label, record);
        }
        changes.save(store, &Key::new("test").unwrap(), |_| 2);
    }

    fn read(store: &Store, label: Label) -> Vec<(RecordId, u32)> {
        let archive = Archive::open(store, &Key::new("test").unwrap()).unwrap();
        archive.records(label).map(|(id, bytes)| (id, Decoder(&bytes).number().unwrap())).collect()
    }

    fn numbers(store: &Store, label: Label) -> Vec<u32> {
        read(store, label).into_iter().map(|record| record.1).collect()
    }

    #[test]
    fn keeps_the_copies_that_were_last_used() {
        let home = tempfile::tempdir().unwrap();
        let (store, other) = (Store::new(home.path().join("rjvm")), Label { name: 3, part: 0 });
        save(&store, &[(LABEL, 1), (other, 9), (LABEL, 2)], Changes::default());
        assert_eq!(numbers(&store, LABEL), [2, 1]);
        let mut changes = Changes::default();
        changes.keep(read(&store, LABEL)[1].0);
        save(&store, &[(LABEL, 3)], changes);
        assert_eq!((numbers(&store, LABEL), numbers(&store, other)), (vec![3, 1], vec![9]));
        (0..MAX_AGE).for_each(|_| save(&store, &[], Changes::default()));
        assert_eq!((numbers(&store, LABEL), numbers(&store, other)), (vec![3, 1], vec![]));
    }

    #[test]
    fn a_damaged_record_is_lost_alone() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(home.path().join("rjvm"));
        save(&store, &[(LABEL, 1), (LABEL, 2)], Changes::default());
        let path = home.path().join("rjvm").read_dir().unwrap().next().unwrap().unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        for damaged in [&bytes[..], &bytes[..bytes.len() - 1]] {
            std::fs::write(&path, damaged).unwrap();
            assert_eq!(numbers(&store, LABEL), [2]);
        }
    }
}
