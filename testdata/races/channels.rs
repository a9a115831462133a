// Safe Rust has no races. With an argument, two threads add to a static without a lock.
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{mpsc, Arc, Barrier, Mutex, OnceLock, RwLock};
use std::thread;

static mut TOTAL: usize = 0;
static STEPS: AtomicUsize = AtomicUsize::new(0);
static NAME: OnceLock<String> = OnceLock::new();

fn main() {
    if std::env::args().len() > 1 {
        // A thread that ended before the other began would be ordered before it by the scope's counter.
        let begun = Barrier::new(2);
        let add = || {
            begun.wait();
            (0..100).for_each(|_| { unsafe { TOTAL += std::hint::black_box(1) }; thread::yield_now() })
        };
        thread::scope(|scope| drop((scope.spawn(add), scope.spawn(add))));
        return assert!(unsafe { TOTAL } > 0);
    }
    let (sender, receiver) = mpsc::channel();
    let shared = Arc::new((Mutex::new(Vec::new()), RwLock::new(0)));
    let workers: Vec<_> = (0..3).map(|id| {
        let (sender, shared) = (sender.clone(), shared.clone());
        thread::spawn(move || for i in 0..300 {
            shared.0.lock().unwrap().push(i);
            *shared.1.write().unwrap() += 1;
            if id == 0 {
                STEPS.store(STEPS.load(Relaxed) + 1, Relaxed);
            }
            sender.send(format!("{} {}", NAME.get_or_init(|| "step".into()), *shared.1.read().unwrap())).unwrap();
        })
    }).collect();
    drop(sender);
    assert_eq!(receiver.iter().filter(|text| text.len() + STEPS.load(Relaxed) > 4).count(), 900);
    workers.into_iter().for_each(|worker| worker.join().unwrap());
}
