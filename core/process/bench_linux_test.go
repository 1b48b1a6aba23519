package process

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
)

// cpu counts this process and its collected descendants, so a pool must be closed first.
func cpu() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var u syscall.Rusage
		_ = syscall.Getrusage(who, &u)
		total += time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	return total
}

// burst makes 1,000 runs, some at a time. It returns their CPU, the p99 of their
// starts from the burst's beginning, and the median from call to start.
func burst(atOnce int, run func(i int, started func(int)), finish func()) [3]time.Duration {
	const runs = 1000
	var next atomic.Int64
	var workers sync.WaitGroup
	late, latency := make([]time.Duration, runs), make([]time.Duration, runs)
	spent, began := cpu(), time.Now()
	for range atOnce {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < runs; i = next.Add(1) - 1 {
				called := time.Now()
				run(int(i), func(int) { late[i], latency[i] = time.Since(began), time.Since(called) })
			}
		})
	}
	workers.Wait()
	finish()
	slices.Sort(late)
	slices.Sort(latency)
	return [3]time.Duration{(cpu() - spent) / runs, late[runs*99/100], latency[runs/2]}
}

// BenchmarkBurst alternates a cold pool with bare os/exec doing the same, and reports ratios.
func BenchmarkBurst(b *testing.B) {
	log := writerFunc(func(p []byte) (int, error) { return len(p), nil })
	for _, c := range []struct {
		name, line string
		args       []string
		atOnce     int
		output     io.Writer
	}{
		{"instant", "/bin/true", []string{"/bin/true"}, 256, nil},
		{"logged", "/bin/echo x", []string{"/bin/echo", "x"}, 256, log},
		{"shell", "/bin/true;", []string{"/bin/sh", "-c", "/bin/true;"}, 256, nil},
		{"10ms", "/bin/sleep 0.01", []string{"/bin/sleep", "0.01"}, 256, nil},
		{"100ms", "/bin/sleep 0.1", []string{"/bin/sleep", "0.1"}, 256, nil},
		{"serial", "/bin/true", []string{"/bin/true"}, 1, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			base := slices.Clip(os.Environ())
			env := func(i int) []string { return append(base, "ORCHESTRATOR_RUN="+strconv.Itoa(i)) }
			var floor, ours [3]float64
			add := func(sum *[3]float64, figures [3]time.Duration) {
				for i, d := range figures {
					sum[i] += float64(d)
				}
			}
			for b.Loop() {
				add(&floor, burst(c.atOnce, func(i int, started func(int)) {
					cmd := exec.Command(c.args[0], c.args[1:]...)
					cmd.Env, cmd.Stdout, cmd.Stderr = env(i), c.output, c.output
					if err := cmd.Start(); err != nil {
						b.Error(err)
					}
					started(0)
					_ = cmd.Wait()
				}, func() {}))
				p := NewPool()
				add(&ours, burst(c.atOnce, func(i int, started func(int)) {
					s := Spec{Command: job.Command{Line: c.line}, Dir: "/", Env: env(i), Stdout: c.output, Stderr: c.output, Started: started}
					if exit, err := p.Run(context.Background(), s); err != nil || exit.Code != 0 {
						b.Error(exit, err)
					}
				}, p.Close))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(floor[0]/float64(b.N)/1e3, "floor-cpu-µs")
			b.ReportMetric(ours[0]/floor[0], "cpu/floor")
			b.ReportMetric(ours[1]/floor[1], "p99/floor")
			if c.atOnce == 1 {
				b.ReportMetric((ours[2]-floor[2])/float64(b.N)/1e3, "µs-later")
			}
		})
	}
}

// BenchmarkOutput compares the CPU for 200 MB of output with os/exec's plain copy.
func BenchmarkOutput(b *testing.B) {
	args := []string{"dd", "if=/dev/zero", "bs=1M", "count=200"}
	log := writerFunc(func(p []byte) (int, error) { return len(p), nil })
	var floor, ours time.Duration
	for b.Loop() {
		cmd, began := command(args...), cpu()
		cmd.Stdout = log
		floorErr := cmd.Run()
		p, middle := NewPool(), cpu()
		_, err := p.Run(b.Context(), Spec{Command: job.Command{Args: args}, Stdout: log})
		if p.Close(); err != nil || floorErr != nil {
			b.Fatal(err, floorErr)
		}
		floor, ours = floor+middle-began, ours+cpu()-middle
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours)/float64(floor), "cpu/floor")
}
