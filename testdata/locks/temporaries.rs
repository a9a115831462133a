//! A guard that lives to the end of its statement, and the same code with the guard dropped first and the lock leaked.
use std::collections::HashMap;
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::Duration;

extern "C" {
    fn prctl(option: i32, ...) -> i32;
}

static WORK: Mutex<Vec<u32>> = Mutex::new(Vec::new());

#[inline(never)]
fn cached(cache: &Mutex<HashMap<u32, u32>>) -> u32 {
    match cache.lock().unwrap().get(&1) {
        Some(value) => *value,
        None => *cache.lock().unwrap().entry(1).or_default(),
    }
}

#[inline(never)]
fn upgraded(cache: &RwLock<HashMap<u32, u32>>) -> u32 {
    if let Some(value) = cache.read().unwrap().get(&1) {
        *value
    } else {
        *cache.write().unwrap().entry(1).or_default()
    }
}

#[inline(never)]
fn copied(cache: &'static Mutex<HashMap<u32, u32>>) -> u32 {
    let value = cache.lock().unwrap().get(&1).copied();
    thread::spawn(move || std::mem::forget(cache.lock())).join().unwrap();
    value.unwrap_or_else(|| *cache.lock().unwrap().entry(1).or_default())
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1i64, 0, 0, 0) };
    thread::spawn(|| thread::sleep(Duration::from_secs(1000)));
    println!("ready");
    // The cases are a jump table.
    match std::env::args().nth(1).unwrap().as_bytes()[0] {
        b'a' => println!("{}", cached(&Mutex::default())),
        b'b' => println!("{}", upgraded(&RwLock::default())),
        b'c' => {
            WORK.lock().unwrap().push(1);
            while let Some(job) = WORK.lock().unwrap().pop() {
                WORK.lock().unwrap().push(job + 1);
            }
        }
        b'd' => {
            let slot = Mutex::new(Some(1));
            match *slot.lock().unwrap() {
                Some(_) => *slot.lock().unwrap() = None,
                None => (),
            };
        }
        b'e' => println!("{}", copied(Box::leak(Box::default()))),
        _ => (),
    }
}
