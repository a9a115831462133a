//! Rust's guards, held and given up. "left" ends up behind "right", which waits for the shelf.
use std::sync::{Barrier, Mutex, Once, RwLock};
use std::thread;

extern "C" {
    fn prctl(option: i32, ...) -> i32;
}

static DOOR: Mutex<u32> = Mutex::new(0);
static GATE: Barrier = Barrier::new(3);

#[derive(Default)]
struct Shelf {
    stock: Mutex<u64>,
    prices: RwLock<u64>,
}
static STOCKED: Once = Once::new();

#[inline(never)]
fn block() {
    GATE.wait();
    GATE.wait();
    *DOOR.lock().unwrap() += 1;
}

#[inline(never)]
fn guard(shelf: &Shelf) {
    let mut stock = shelf.stock.lock().unwrap();
    block();
    *stock += 1;
}

#[inline(never)]
fn reader(shelf: &Shelf) {
    let _prices = shelf.prices.read().unwrap();
    block();
}

#[inline(never)]
fn initialiser(_: &Shelf) {
    STOCKED.call_once(block);
}

#[inline(never)]
fn dropped_guard(shelf: &Shelf) {
    *shelf.stock.lock().unwrap() += 1;
    block();
    *shelf.stock.lock().unwrap() += 1;
}

#[inline(never)]
fn dropped_reader(shelf: &Shelf) {
    let price = *shelf.prices.read().unwrap();
    block();
    *shelf.prices.write().unwrap() = price + 1;
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1i64, 0, 0, 0) };
    type Step = fn(&Shelf);
    let want_stock: Step = |shelf| *shelf.stock.lock().unwrap() += 1;
    let want_prices: Step = |shelf| *shelf.prices.write().unwrap() += 1;
    let (shape, want, unseen): (Step, Step, Step) = match std::env::args().nth(1).unwrap().as_str() {
        "guard" => (guard, want_stock, |_| ()),
        "reader" => (reader, want_prices, |_| ()),
        "initialiser" => (initialiser, |_| STOCKED.call_once(|| ()), |_| ()),
        "dropped_guard" => (dropped_guard, want_stock, |shelf| std::mem::forget(shelf.stock.lock())),
        _ => (dropped_reader, want_prices, |shelf| std::mem::forget(shelf.prices.read())),
    };
    let shelf: &Shelf = Box::leak(Box::default());
    thread::Builder::new().name("left".into()).spawn(move || shape(shelf)).unwrap();
    let right = move || {
        let _inside = DOOR.lock().unwrap();
        GATE.wait();
        GATE.wait();
        want(shelf);
    };
    thread::Builder::new().name("right".into()).spawn(right).unwrap();
    GATE.wait();
    unseen(shelf);
    GATE.wait();
    println!("ready");
    thread::sleep(std::time::Duration::from_secs(1000));
}
