// Package infer finds the holders of locks that record none, from the machine code of each thread's frames.
package infer
