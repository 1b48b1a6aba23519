package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// read returns "" for a process that has just ended.
func read(format string, args ...any) string {
	content, _ := os.ReadFile(fmt.Sprintf(format, args...))
	return string(content)
}

func number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}

func threads(pid int) []string { return must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))) }

// tree lists a process and its descendants.
func tree(pid int) []int {
	pids := []int{pid}
	for _, thread := range threads(pid) {
		for child := range strings.FieldsSeq(read("%s/children", thread)) {
			pids = append(pids, tree(int(number(child)))...)
		}
	}
	return pids
}

// cpuTime is all that a tree has used, its ended children included, to 10 ms.
func cpuTime(pid int) (total time.Duration) {
	for _, p := range tree(pid) {
		_, after, _ := strings.Cut(read("/proc/%d/stat", p), ") ")
		if fields := strings.Fields(after); len(fields) > 14 {
			for _, ticks := range fields[11:15] {
				total += time.Duration(number(ticks)) * 10 * time.Millisecond
			}
		}
	}
	return total
}

// liveCPUTime is exact, but counts only the threads that are alive.
func liveCPUTime(pid int) (total time.Duration) {
	for _, p := range tree(pid) {
		for _, thread := range threads(p) {
			ns, _, _ := strings.Cut(read("%s/schedstat", thread), " ")
			total += time.Duration(number(ns))
		}
	}
	return total
}

// mebibytes sums a field of /proc/PID/status over a tree: VmRSS now, or VmHWM at the peak.
func mebibytes(pid int, field string) (total float64) {
	for _, p := range tree(pid) {
		if _, after, found := strings.Cut(read("/proc/%d/status", p), field+":"); found {
			total += float64(number(strings.Fields(after)[0])) / 1024
		}
	}
	return total
}

func processor() string {
	_, after, _ := strings.Cut(read("/proc/cpuinfo"), "model name\t: ")
	name, _, _ := strings.Cut(after, "\n")
	return name
}
