//! Hangs on Rust's locks, none of which records a holder.
use std::sync::{Barrier, Condvar, Mutex, RwLock};
use std::thread;

extern "C" {
    fn prctl(option: i32, ...) -> i32;
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn start(name: &str, run: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(run).unwrap();
}

#[inline(never)]
fn lock_both(outer: &Mutex<u64>, inner: &Mutex<u64>, gate: &Barrier) {
    let held = outer.lock().unwrap();
    gate.wait();
    *inner.lock().unwrap() += *held;
}

#[inline(never)]
fn read_then_write(outer: &RwLock<u64>, inner: &RwLock<u64>, gate: &Barrier) {
    let held = outer.read().unwrap();
    gate.wait();
    *inner.write().unwrap() += *held;
}

#[inline(never)]
fn cross<L: Sync + Default>(work: fn(&L, &L, &Barrier))
where
    L: 'static,
{
    let (a, b, gate) = (leak(L::default()), leak(L::default()), leak(Barrier::new(2)));
    start("left", move || work(a, b, gate));
    start("right", move || work(b, a, gate));
}

/// After two notifications a Condvar waits for 2, as a contended Mutex does.
fn idle_on_two() {
    let (mutex, changed) = (leak(Mutex::new(())), leak(Condvar::new()));
    changed.notify_one();
    changed.notify_one();
    start("left", move || drop(changed.wait(mutex.lock().unwrap())));
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1i64, 0, 0, 0) };
    let scenario = std::env::args().nth(1).unwrap();
    let set_up = thread::spawn(move || match scenario.as_str() {
        "mutexes" => cross(lock_both),
        "rwlocks" => cross(read_then_write),
        _ => idle_on_two(),
    });
    set_up.join().unwrap();
    println!("ready");
    thread::sleep(std::time::Duration::from_secs(1000));
}
