// parking_lot's locks, and the one that guards standard output.
use parking_lot::{Condvar, Mutex, RwLock};
use std::{fmt, hint::black_box, io::Write, sync::Barrier, thread, time::Duration};

static GATE: Barrier = Barrier::new(2);

fn start(name: &str, run: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(run).unwrap();
}

fn pair(left: impl FnOnce() + Send + 'static, right: impl FnOnce() + Send + 'static) {
    start("left", left);
    start("right", right);
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

#[inline(never)]
fn credit(to: &Mutex<u64>) {
    *to.lock() += 1;
}

#[inline(never)]
fn transfer(from: &Mutex<u64>, to: &Mutex<u64>) {
    let mut balance = from.lock();
    GATE.wait();
    credit(to);
    *balance += 1;
}

#[inline(never)]
fn read_then_write(read: &RwLock<u64>, written: &RwLock<u64>) {
    let value = read.read();
    GATE.wait();
    *written.write() += *value;
}

#[inline(never)]
fn write_then_read(written: &RwLock<u64>, read: &RwLock<u64>) {
    let mut value = written.write();
    GATE.wait();
    *value += *read.read();
}

#[inline(never)]
fn after_use(used: &Mutex<u64>, wanted: &Mutex<u64>) {
    *used.lock() += 1;
    thread::scope(|s| drop(s.spawn(|| std::mem::forget(used.lock()))));
    GATE.wait();
    credit(wanted);
    black_box(used);
}

#[inline(never)]
fn print_under(lock: &Mutex<u64>) {
    let value = lock.lock();
    GATE.wait();
    println!("{}", *value);
}

struct Shown(&'static Mutex<u64>);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        GATE.wait();
        write!(f, "{}", *self.0.lock())
    }
}

#[inline(never)]
fn report(lock: &Mutex<u64>) {
    let mut out = std::io::stdout().lock();
    GATE.wait();
    credit(lock);
    out.flush().unwrap();
}

fn main() {
    let (a, b) = (leak(Mutex::new(0)), leak(Mutex::new(0)));
    let (c, d) = (leak(RwLock::new(0)), leak(RwLock::new(0)));
    println!("ready");
    start("idle-condvar", || leak(Condvar::new()).wait(&mut leak(Mutex::new(0)).lock()));
    let busy = move || loop {
        let _held = a.lock();
        credit(b);
        thread::sleep(Duration::from_micros(500));
    };
    match std::env::args().nth(1).unwrap().as_str() {
        "crossed" => pair(move || transfer(a, b), move || transfer(b, a)),
        "crossed_reader" => pair(move || read_then_write(c, d), move || read_then_write(d, c)),
        "crossed_writer" => pair(move || write_then_read(c, d), move || write_then_read(d, c)),
        "printing" => pair(move || println!("{}", Shown(a)), move || print_under(a)),
        "locked_stdout" => pair(move || report(a), move || print_under(a)),
        "released" => pair(move || after_use(a, b), move || transfer(b, a)),
        "busy" => pair(busy, busy),
        _ => return,
    }
    loop {
        thread::sleep(Duration::from_millis(200));
    }
}
