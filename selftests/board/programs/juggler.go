// SPDX-License-Identifier: GPL-2.0

// Goroutines that share their inner functions but not their callers. At the end, it prints the
// return addresses that Go's own unwinder found at each call of mark(). The first of those tells
// which kind of goroutine it was.
package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

var (
	stacks          [100][32]uintptr
	marks, spinning int32
	done            = make(chan bool)
)

//go:noinline
func mark() { runtime.Callers(2, stacks[atomic.AddInt32(&marks, 1)-1][:]) }

//go:noinline
func grow(depth int, then func()) int {
	var pad [64]int

	pad[depth] = depth
	if depth > 0 {
		pad[0] = grow(depth-1, then)
	} else {
		then()
	}
	return pad[depth*7%64]
}

//go:noinline
func fail() { panic("expected") }

//go:noinline
func survive() {
	defer func() { recover() }()
	fail()
}

//go:noinline
func recovered(then func()) {
	survive()
	then()
}

//go:noinline
func yield(then func()) {
	runtime.Gosched()
	then()
}

//go:noinline
func sleep(then func()) {
	time.Sleep(time.Millisecond)
	then()
}

// The loop has no call, so on one thread only a signal can let the other goroutine reach it.
// Its divisions keep the trace short.
//
//go:noinline
func spin(then func()) {
	atomic.AddInt32(&spinning, 1)
	for x := 1.5; atomic.LoadInt32(&spinning) < 2 || x == 0; {
		x = 3 / (3 / (3 / (3 / (3 / (3 / (3 / (3 / x)))))))
	}
	then()
}

//go:noinline
func work(then func()) {
	grow(20, then)
	spin(then)
	for i := 0; i < 5; i++ {
		yield(then)
		sleep(then)
	}
	done <- true
}

func left() { work(func() { mark() }) }

func right() { work(func() { mark() }) }

func fresh() {
	grow(8, func() { mark() })
	recovered(func() { mark() })
	done <- true
}

//go:noinline
func hold() { sleep(func() { mark() }) }

func locked() {
	runtime.LockOSThread()
	hold()
	runtime.UnlockOSThread()
	done <- true
}

func main() {
	for i := 0; i < 30; i++ {
		go fresh()
		<-done
	}
	go locked()
	go left()
	go right()
	for i := 0; i < 3; i++ {
		<-done
	}

	for _, stack := range stacks[:marks] {
		for i := 0; stack[i] != 0; i++ {
			fmt.Printf("%x ", stack[i])
		}
		fmt.Println()
	}
}
