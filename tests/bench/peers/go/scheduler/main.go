// The scheduler suite in Go; scheduler_suite.hpp describes the rows and harness.hpp the protocol.
// Go has no task to await, and no loop to leave for a pool.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const million = 1_000_000

func verify(got, want int) {
	if got != want {
		log.Fatalf("wrong result: %d, not %d", got, want)
	}
}

func sumBelow(n int) int { return n * (n - 1) / 2 }

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func nsPerOperation(work func(n int) int) float64 {
	n := 1000
	run := func() { verify(work(n), sumBelow(n)) }
	took := seconds(run)
	for took < 0.015 {
		n *= 2
		took = seconds(run)
	}
	n *= max(1, int(0.1/took))
	return seconds(run) * 1e9 / float64(n)
}

func milliseconds(work func()) float64 {
	took := seconds(work)
	if took <= 1 {
		took = seconds(work)
	}
	return took * 1e3
}

func residentBytes() float64 {
	totals, err := os.ReadFile("/proc/self/smaps_rollup")
	if err != nil {
		log.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(totals), "Rss:")
	var kibibytes float64
	fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024
}

func launch(n, batch int) int {
	var sum atomic.Int64
	var group sync.WaitGroup
	for first := 0; first < n; first += batch {
		group.Add(batch)
		for i := first; i < first+batch; i++ {
			go func() {
				sum.Add(int64(i))
				group.Done()
			}()
		}
		group.Wait()
	}
	return int(sum.Load())
}

func yield(n int) int {
	const yielders = 10
	var sum atomic.Int64
	var group sync.WaitGroup
	for first := range yielders {
		group.Go(func() {
			part := 0
			for i := first; i < n; i += yielders {
				runtime.Gosched()
				part += i
			}
			sum.Add(int64(part))
		})
	}
	group.Wait()
	return int(sum.Load())
}

func channel(n, capacity int) (sum int) {
	numbers := make(chan int, capacity)
	go func() {
		for i := range n {
			numbers <- i
		}
		close(numbers)
	}()
	for i := range numbers {
		sum += i
	}
	return sum
}

func fib(n int) int {
	if n < 2 {
		return n
	}
	var forked struct {
		sync.WaitGroup
		result int
	}
	forked.Add(1)
	go func() {
		forked.result = fib(n - 1)
		forked.Done()
	}()
	second := fib(n - 2)
	forked.Wait()
	return forked.result + second
}

func skynet(first, leaves int) (sum int) {
	if leaves == 1 {
		return first
	}
	var forked struct {
		sync.WaitGroup
		results [10]int
	}
	forked.Add(10)
	for i := range 10 {
		go func() {
			forked.results[i] = skynet(first+i*leaves/10, leaves/10)
			forked.Done()
		}()
	}
	forked.Wait()
	for _, result := range forked.results {
		sum += result
	}
	return sum
}

func timeout(n int) (sum int) {
	for i := range n {
		limited, cancel := context.WithTimeout(context.Background(), time.Hour)
		runtime.Gosched()
		if limited.Err() == nil {
			sum += i
		}
		cancel()
	}
	return sum
}

func park(n int, allParked func()) {
	scope, cancel := context.WithCancel(context.Background())
	var started, group sync.WaitGroup
	var unwound atomic.Int64
	started.Add(n)
	for range n {
		group.Go(func() {
			alarm := time.NewTimer(time.Hour)
			started.Done()
			select {
			case <-alarm.C:
			case <-scope.Done():
				unwound.Add(1)
			}
		})
	}
	started.Wait()
	allParked()
	cancel()
	group.Wait()
	verify(int(unwound.Load()), n)
}

func parkedBytes() (each float64) {
	const tasks = 100_000
	before := residentBytes()
	park(tasks, func() { each = (residentBytes() - before) / tasks })
	return each
}

func cancelMillion() float64 {
	var start time.Time
	park(million, func() { start = time.Now() })
	return time.Since(start).Seconds() * 1e3
}

func main() {
	summed := func(work func(n, setting int) int, setting int) func() float64 {
		return func() float64 { return nsPerOperation(func(n int) int { return work(n, setting) }) }
	}
	timed := func(work func() int, want int) func() float64 {
		return func() float64 { return milliseconds(func() { verify(work(), want) }) }
	}
	cores := runtime.NumCPU()
	rows := []struct {
		name, unit string
		threads    int
		measure    func() float64
	}{
		{"launch_million", "ns", 1, timed(func() int { return launch(million, million) }, sumBelow(million))},
		{"launch_batches", "ns", 1, summed(launch, 100)},
		{"yield", "ns", 1, func() float64 { return nsPerOperation(yield) }},
		{"channel_1", "ns", 1, summed(channel, 1)},
		{"channel_1024", "ns", 1, summed(channel, 1024)},
		{"channel_threads", "ns", 2, summed(channel, 1024)},
		{"fib", "ms", cores, timed(func() int { return fib(35) }, 9_227_465)},
		{"skynet", "ms", cores, timed(func() int { return skynet(0, 10*million) }, sumBelow(10*million))},
		{"timeout", "ns", 1, func() float64 { return nsPerOperation(timeout) }},
		{"parked_bytes", "B", 1, parkedBytes},
		{"cancel_million", "ms", 1, cancelMillion},
	}
	wanted := os.Args[len(os.Args)-1]
	for _, row := range rows {
		if wanted == "--list" {
			fmt.Println(row.name, row.unit)
		} else if wanted == row.name {
			runtime.GOMAXPROCS(row.threads)
			fmt.Println(row.measure())
			return
		}
	}
	if wanted != "--list" {
		log.Fatal("name a row: see --list")
	}
}
