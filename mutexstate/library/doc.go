// Package library decodes the locks that libraries build without libc: Rust's, GLib's and the guards of C++ statics.
// It also recognises fibers, whose locks move between threads.
package library
