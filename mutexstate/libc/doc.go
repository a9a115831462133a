// Package libc decodes the waits of glibc and musl: their POSIX locks, their streams' locks and their own.
// Each exported function is a mutexstate.Decoder.
package libc
