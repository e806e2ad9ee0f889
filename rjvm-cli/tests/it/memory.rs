//! What rjvm says about memory in its own words, and its heap dumps.

use std::collections::HashMap;
use std::fs;

use crate::support::{assert_refused, program, rjvm};

#[test]
fn a_heap_too_large_is_refused_with_the_limit() {
    assert_refused(&program(""), &["-Xmx40g", "-version"], "too large for 32-bit references: the limit is");
}

#[test]
fn a_layout_accounts_for_every_byte() {
    for (class, size, field) in [("java.lang.Integer", 16, "Integer.value"), ("long[]", 16, "(length)")] {
        let run = rjvm(&program(""), &[&format!("--print-layout={class}")]);
        assert!(run.stdout.contains(field), "{}{}", run.stdout, run.stderr);
        let mut end = 0;
        for line in run.stdout.lines() {
            let numbers: Vec<u32> = line.split_whitespace().map_while(|word| word.parse().ok()).collect();
            if let [offset, size] = numbers[..] {
                assert_eq!(offset, end, "{}", run.stdout);
                end += size;
            }
        }
        assert_eq!(end, size, "{}", run.stdout);
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count).expect("a record is as long as it says")
    }

    fn number(&mut self, size: usize) -> usize {
        self.take(size).iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    /// Reads a type, and gives the size of its values.
    fn value_size(&mut self) -> usize {
        [0, 0, 4, 0, 1, 2, 4, 8, 1, 2, 4, 8][self.number(1)]
    }

    /// Reads one item of a segment, and gives its class and fields if it is an instance.
    fn item(&mut self) -> Option<(usize, &'a [u8])> {
        let rest = match self.number(1) {
            0x05 | 0xff => 4,
            0x01 => 8,
            0x03 | 0x08 => 12,
            0x20 => {
                self.take(38);
                for _ in 0..self.number(2) {
                    self.take(4);
                    let size = self.value_size();
                    self.take(size);
                }
                5 * self.number(2)
            }
            0x21 => {
                let [_, _, class, size] = [4; 4].map(|size| self.number(size));
                return Some((class, self.take(size)));
            }
            0x22 => 4 + 4 * [4; 3].map(|size| self.number(size))[2],
            0x23 => [4; 3].map(|size| self.number(size))[2] * self.value_size(),
            tag => panic!("unknown item {tag:#x}"),
        };
        self.take(rest);
        None
    }
}

#[test]
fn a_heap_dump_holds_each_live_instance_once() {
    let folder = program(
        "record Leak(int number) {}
         Object[] kept = new Object[1000];
         for (int i = 0; i < 3000; i++) kept[i % 1000] = new Leak(i);
         long[] large = new long[300_000];
         java.lang.management.ManagementFactory.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class)
             .dumpHeap(\"live.hprof\", true);
         System.out.print(kept.length + large.length);",
    );
    assert_eq!(rjvm(&folder, &["Main.java"]).stdout, "301000");
    let bytes = fs::read(folder.path().join("live.hprof")).unwrap();
    let mut file = Reader(&bytes);
    assert!(file.take(31).starts_with(b"JAVA PROFILE 1.0.2\0\0\0\0\x04"));
    let (mut texts, mut leak, mut numbers) = (HashMap::new(), None, Vec::new());
    while !file.0.is_empty() {
        let [tag, _, length] = [1, 4, 4].map(|size| file.number(size));
        let mut record = Reader(file.take(length));
        match tag {
            0x01 => _ = texts.insert(record.number(4), record.0),
            0x02 => {
                let [_, class, _, name] = [4; 4].map(|size| record.number(size));
                leak = leak.or((texts[&name] == b"Main$1Leak").then_some(class));
            }
            0x1c => {
                while !record.0.is_empty() {
                    let instance = record.item().filter(|&(class, _)| Some(class) == leak);
                    numbers.extend(instance.map(|(_, fields)| Reader(fields).number(4)));
                }
            }
            _ => {}
        }
    }
    numbers.sort_unstable();
    assert_eq!(numbers, (2000..3000).collect::<Vec<_>>());
}
