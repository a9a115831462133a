// Package kernel decodes the waits for what the kernel keeps: file locks, children, pipes and sockets.
// Each exported function is a mutexstate.Decoder that needs a live system.
package kernel
