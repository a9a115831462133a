// Package library decodes the locks that libraries build without libc: Rust's, GLib's, the guards of C++ statics,
// those in disasm's table of libraries, and inlined spinlocks.
// It also recognises fibers, whose locks move between threads.
package library
