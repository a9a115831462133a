// Rust's locks and condition variables are futexes. The notification comes without the mutex, and so can fall
// between the check and the wait, unless there is an argument.
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::{env, thread, time::Duration};

static GUARD: Mutex<()> = Mutex::new(());
static CHANGED: Condvar = Condvar::new();
static DONE: AtomicBool = AtomicBool::new(false);

fn main() {
    let worker = thread::spawn(|| {
        let mut hold = GUARD.lock().unwrap();
        while !DONE.load(SeqCst) {
            thread::yield_now();
            hold = CHANGED.wait(hold).unwrap();
        }
    });
    thread::sleep(Duration::from_millis(30));
    let hold = env::args().nth(1).map(|_| GUARD.lock().unwrap());
    DONE.store(true, SeqCst);
    drop(hold);
    CHANGED.notify_one();
    worker.join().unwrap();
}
