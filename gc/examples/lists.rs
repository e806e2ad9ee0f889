//! A heap of linked lists, with no Java in sight: `cargo run --example lists`.

use std::error::Error;

use heap::{HEAP_FLOOR, Mapping, ObjRef, Owner, Shape, Tlab};
use rjvm_gc::{Cause, Config, Heap, Host, ReferenceFields};

/// A cell is a header, a number and a reference to the next cell.
const CELL: Shape = Shape::instance(16, &[NEXT as u32], Owner::NONE);
const NUMBER: usize = 8;
const NEXT: usize = 12;

/// The program's variables, which are all the roots that it has.
#[derive(Default)]
struct Variables {
    lists: [u32; 2],
    pending: u32,
}

impl Host for Variables {
    fn roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        self.lists.iter_mut().for_each(|list| visit(list));
    }

    // No shape here is a weak one, so these two are never put to use.
    fn pending_references(&mut self) -> *mut u32 {
        &mut self.pending
    }

    fn reference_fields(&self) -> ReferenceFields {
        ReferenceFields::default()
    }
}

struct Machine {
    heap: Heap,
    tlab: Tlab,
    variables: Variables,
    /// Holds [`CELL`]. A header has 32 bits for the address of its shape.
    shapes: Mapping,
}

impl Machine {
    fn new() -> Result<Machine, Box<dyn Error>> {
        let shapes = Mapping::within(HEAP_FLOOR / 2..HEAP_FLOOR, size_of::<Shape>())?;
        // SAFETY: the mapping is new, and large enough.
        unsafe { (shapes.start() as *mut Shape).write(CELL) };
        let heap = Heap::new(&Config { maximum: Some(32 << 20), ..Config::default() })?;
        Ok(Machine { heap, tlab: Tlab::default(), variables: Variables::default(), shapes })
    }

    fn collect(&mut self, cause: Cause) {
        self.heap.retire(&mut self.tlab);
        // SAFETY: there is one thread, its buffer is retired, and it keeps references only in its variables.
        let report = unsafe { self.heap.collect(cause, &mut self.variables) };
        println!(
            "{:?}: {} KB -> {} KB in {:?}",
            report.extent,
            report.before >> 10,
            report.after >> 10,
            report.duration
        );
    }

    fn new_cell(&mut self) -> Option<ObjRef> {
        // SAFETY: the buffer is this heap's, and the shape is a cell's.
        unsafe { self.heap.allocate(&mut self.tlab, self.shapes.start() as _, CELL.instance_size() as usize, None) }
    }

    /// Puts a number in front of a list.
    fn push(&mut self, list: usize, number: u32) {
        let cell = self.new_cell().unwrap_or_else(|| {
            self.collect(Cause::Allocation { bytes: CELL.instance_size() as usize });
            self.new_cell().expect("the lists fit in the heap")
        });
        // SAFETY: the cell is new, so filling it in needs no barrier. A later store would call `heap::mark_card`.
        unsafe {
            let address = self.heap.layout().address(cell);
            address.add(NUMBER).cast::<u32>().write(number);
            address.add(NEXT).cast::<u32>().write(self.variables.lists[list]);
        }
        self.variables.lists[list] = cell.raw();
    }

    fn sum(&self, list: usize) -> u64 {
        // SAFETY: every reference leads to a cell, and no collection runs meanwhile.
        let field = |cell, offset| unsafe { self.heap.layout().address(cell).add(offset).cast::<u32>().read() };
        let first = ObjRef::from_raw(self.variables.lists[list]);
        let cells = std::iter::successors(first, |&cell| ObjRef::from_raw(field(cell, NEXT)));
        cells.map(|cell| u64::from(field(cell, NUMBER))).sum()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut machine = Machine::new()?;
    for round in 1..=1000 {
        machine.push(0, round);
        (0..2000).for_each(|number| machine.push(1, number));
        machine.variables.lists[1] = 0;
    }
    machine.collect(Cause::Explicit);
    println!("The list that was kept adds up to {}.", machine.sum(0));
    assert_eq!(machine.sum(0), 500_500);
    Ok(())
}
